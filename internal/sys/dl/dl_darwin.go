package dl

// #include <mach-o/dyld.h>
import "C"

func loadedPaths() (paths []string) {
	for i := range C._dyld_image_count() {
		if name := C._dyld_get_image_name(i); name != nil {
			paths = append(paths, C.GoString(name))
		}
	}
	return paths
}

// checkFile has nothing to do: dyld checks a library's size itself.
func checkFile(string) error { return nil }
