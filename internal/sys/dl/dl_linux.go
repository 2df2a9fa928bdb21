package dl

/*
#define _GNU_SOURCE
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

static int ortshim_write_path(struct dl_phdr_info *info, size_t size, void *out) {
	fprintf(out, "%s%c", info->dlpi_name, 0);
	return 0;
}

// Returns the paths, each ending in a zero byte, in memory from malloc.
static char *ortshim_loaded_paths(size_t *size) {
	char *paths = NULL;
	FILE *out = open_memstream(&paths, size);
	if (out) {
		dl_iterate_phdr(ortshim_write_path, out);
		fclose(out);
	}
	return paths;
}
*/
import "C"

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"strings"
	"unsafe"
)

func loadedPaths() []string {
	var size C.size_t
	paths := C.ortshim_loaded_paths(&size)
	defer C.free(unsafe.Pointer(paths))
	return strings.FieldsFunc(C.GoStringN(paths, C.int(size)), func(r rune) bool { return r == 0 })
}

// checkFile refuses a library that was cut short, on which the loader dies of
// SIGBUS.
func checkFile(path string) error {
	if !strings.Contains(path, "/") {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	// Only the header is read: elf.NewFile would link three decompressors.
	var header elf.Header64
	switch err := binary.Read(file, binary.NativeEndian, &header); {
	case info.IsDir():
		return err
	case err != nil, string(header.Ident[:len(elf.ELFMAG)]) != elf.ELFMAG:
		return errors.New("not a whole shared library: it has no ELF header")
	case elf.Class(header.Ident[elf.EI_CLASS]) != elf.ELFCLASS64:
		return nil // the loader's to judge
	}
	// The section table comes last in the file.
	if want := header.Shoff + uint64(header.Shnum)*uint64(header.Shentsize); uint64(info.Size()) < want {
		return fmt.Errorf("not a whole shared library: it has %d of %d bytes", info.Size(), want)
	}
	return nil
}
