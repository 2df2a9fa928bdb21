package dl

import (
	"iter"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/ortshim/go-ortshim/internal/sys/vm"
)

// Open loads the library at path, or searches for a bare name as the system
// does.
func Open(path string) (Image, error) {
	handle, err := windows.LoadLibrary(path)
	return Image{path, uintptr(handle)}, err
}

// Exporting yields each loaded library that itself defines the symbol. The
// caller owns the references.
func Exporting(symbol string) iter.Seq[Image] {
	return func(yield func(Image) bool) {
		for _, module := range modules() {
			if _, err := windows.GetProcAddress(module, symbol); err != nil {
				continue
			}
			if image, err := Open(pathOf(module)); err == nil && !yield(image) {
				return
			}
		}
	}
}

func pathOf(module windows.Handle) string {
	path := make([]uint16, windows.MAX_LONG_PATH)
	_, _ = windows.GetModuleFileName(module, &path[0], uint32(len(path))) // a failure leaves it empty
	return windows.UTF16ToString(path)
}

// PathOf returns the path of the library or program that holds an address, or "".
func PathOf(addr uintptr) string {
	const flags = windows.GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | windows.GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT
	var module windows.Handle
	if windows.GetModuleHandleEx(flags, (*uint16)(vm.Pointer(addr)), &module) != nil {
		return ""
	}
	return pathOf(module)
}

// Holding returns the library or program that holds an address.
func Holding(addr uintptr) Image {
	image, _ := Open(PathOf(addr))
	return image
}

// Symbol returns the address of a symbol of the library, or zero. Windows does
// not search a library's dependencies, so this tries the C++ runtime too.
func (i Image) Symbol(symbol string) uintptr {
	addr, err := windows.GetProcAddress(windows.Handle(i.handle), symbol)
	var cpp windows.Handle
	if err != nil && windows.GetModuleHandleEx(windows.GET_MODULE_HANDLE_EX_FLAG_PIN, windows.StringToUTF16Ptr("msvcp140.dll"), &cpp) == nil {
		addr, _ = windows.GetProcAddress(cpp, symbol)
	}
	return addr
}

// Close drops the reference.
func (i Image) Close() { _ = windows.FreeLibrary(windows.Handle(i.handle)) }

func modules() []windows.Handle {
	const handleSize = uint32(unsafe.Sizeof(windows.Handle(0)))
	for count := uint32(256); ; count *= 2 {
		handles := make([]windows.Handle, count)
		var size uint32
		if windows.EnumProcessModules(windows.CurrentProcess(), &handles[0], count*handleSize, &size) != nil {
			return nil
		}
		if size <= count*handleSize {
			return handles[:size/handleSize]
		}
	}
}
