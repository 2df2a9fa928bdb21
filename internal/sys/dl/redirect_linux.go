package dl

/*
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>

static struct link_map *ortshim_link_map(uintptr_t addr) {
	Dl_info info;
	struct link_map *map = NULL;
	return dladdr1((void *)addr, &info, (void **)&map, RTLD_DL_LINKMAP) ? map : NULL;
}
*/
import "C"

import (
	"debug/elf"
	"fmt"
	"sync/atomic"
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/sys/vm"
)

// Redirect makes the library that holds an address call other functions in place of some
// that it imports by name. The rest of the process is not affected.
func Redirect(addr uintptr, to map[string]uintptr) error {
	library := C.ortshim_link_map(C.uintptr_t(addr))
	if library == nil || library.l_ld == nil {
		return fmt.Errorf("no library holds %#x", addr)
	}
	base, dynamic := uintptr(library.l_addr), map[elf.DynTag]uintptr{}
	for entry := (*elf.Dyn64)(unsafe.Pointer(library.l_ld)); entry.Tag != int64(elf.DT_NULL); entry = element(entry, 1) {
		dynamic[elf.DynTag(entry.Tag)] = uintptr(entry.Val)
	}
	table := func(tag elf.DynTag) unsafe.Pointer {
		if dynamic[tag] < base { // the loader adds the base only where it can write
			return vm.Pointer(base + dynamic[tag])
		}
		return vm.Pointer(dynamic[tag])
	}
	for tag, size := range map[elf.DynTag]elf.DynTag{elf.DT_JMPREL: elf.DT_PLTRELSZ, elf.DT_RELA: elf.DT_RELASZ} { //nolint:misspell // ELF has that name
		for _, r := range unsafe.Slice((*elf.Rela64)(table(tag)), dynamic[size]/unsafe.Sizeof(elf.Rela64{})) {
			if !fillsImport(elf.R_TYPE64(r.Info)) {
				continue
			}
			symbol := element((*elf.Sym64)(table(elf.DT_SYMTAB)), int(elf.R_SYM64(r.Info)))
			name := C.GoString((*C.char)(unsafe.Add(table(elf.DT_STRTAB), symbol.Name)))
			if function, wanted := to[name]; wanted {
				restore, err := vm.Unprotect(base+uintptr(r.Off), unsafe.Sizeof(function))
				if err != nil {
					return fmt.Errorf("redirect %s: %w", name, err)
				}
				atomic.StoreUintptr((*uintptr)(vm.Pointer(base+uintptr(r.Off))), function)
				restore()
			}
		}
	}
	return nil
}

func element[T any](first *T, i int) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(first), uintptr(i)*unsafe.Sizeof(*first)))
}

// fillsImport reports whether a kind of relocation gives the address by which a
// library calls a function. The two processors' numbers do not overlap.
func fillsImport(kind uint32) bool {
	return kind == uint32(elf.R_X86_64_JMP_SLOT) || kind == uint32(elf.R_X86_64_GLOB_DAT) ||
		kind == uint32(elf.R_AARCH64_JUMP_SLOT) || kind == uint32(elf.R_AARCH64_GLOB_DAT)
}
