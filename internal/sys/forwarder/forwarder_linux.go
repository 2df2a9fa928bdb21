package forwarder

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/ortshim/go-ortshim/internal/sys/dl"
)

var machines = map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}

// New returns the path of a library that exports each name at its address. It
// is valid in this process only, for as long as that lasts.
func New(exports map[string]uintptr) (string, error) {
	machine, ok := machines[runtime.GOARCH]
	if !ok {
		return "", fmt.Errorf("make a forwarding library on %s: %w", runtime.GOARCH, errors.ErrUnsupported)
	}
	// The loader knows a library by its path, so the descriptor is never closed:
	// another file could take its number.
	fd, err := unix.MemfdCreate("ortshim-forwarder", unix.MFD_CLOEXEC)
	if err != nil {
		return "", fmt.Errorf("make a forwarding library: memfd_create: %w", err)
	}
	if _, err := unix.Write(fd, library(machine, exports)); err != nil {
		return "", errors.Join(fmt.Errorf("write a forwarding library: %w", err), unix.Close(fd))
	}
	path := fmt.Sprintf("/proc/self/fd/%d", fd)
	image, err := dl.Open(path)
	if err != nil {
		return "", errors.Join(fmt.Errorf("load a forwarding library, which needs /proc: %w", err), unix.Close(fd))
	}
	for name, addr := range exports {
		if image.Symbol(name) != addr {
			return "", fmt.Errorf("load a forwarding library: %w: the loader moves absolute symbols; want glibc 2.28 or newer", errors.ErrUnsupported)
		}
	}
	return path, nil
}

// head is the start of the file. The symbols, their hash table and their names
// follow. One segment maps it all at address zero, so offsets are addresses.
type head struct {
	File                 elf.Header64
	Load, Dynamic, Stack elf.Prog64
	Entries              [6]elf.Dyn64
}

func library(machine elf.Machine, exports map[string]uintptr) []byte {
	// The hash table has one bucket, whose chain runs from the last symbol down to
	// the null one.
	symbols, names := []elf.Sym64{{}}, []byte{0}
	count := uint32(len(exports))
	hash := []uint32{1, count + 1, count, 0}
	for i, name := range slices.Sorted(maps.Keys(exports)) {
		symbols = append(symbols, elf.Sym64{
			Name:  uint32(len(names)),
			Info:  elf.ST_INFO(elf.STB_GLOBAL, elf.STT_FUNC),
			Shndx: uint16(elf.SHN_ABS),
			Value: uint64(exports[name]),
		})
		names, hash = append(append(names, name...), 0), append(hash, uint32(i))
	}

	var h head
	sizeOf := func(v any) uint64 { return uint64(binary.Size(v)) }
	symbolsAt := sizeOf(h)
	entriesAt, hashAt := symbolsAt-sizeOf(h.Entries), symbolsAt+sizeOf(symbols)
	namesAt := hashAt + sizeOf(hash)
	segment := func(kind elf.ProgType, at, size, align uint64) elf.Prog64 {
		return elf.Prog64{Type: uint32(kind), Flags: uint32(elf.PF_R | elf.PF_W), Off: at, Vaddr: at, Filesz: size, Memsz: size, Align: align}
	}
	h = head{
		File: elf.Header64{
			Ident: [16]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT)},
			Type:  uint16(elf.ET_DYN), Machine: uint16(machine), Version: uint32(elf.EV_CURRENT),
			Ehsize: uint16(sizeOf(h.File)), Phoff: sizeOf(h.File), Phentsize: uint16(sizeOf(h.Load)), Phnum: 3,
		},
		Load:    segment(elf.PT_LOAD, 0, namesAt+sizeOf(names), 64<<10), // the largest page size
		Dynamic: segment(elf.PT_DYNAMIC, entriesAt, sizeOf(h.Entries), 8),
		Stack:   segment(elf.PT_GNU_STACK, 0, 0, 16), // or the loader makes every stack executable
		Entries: [6]elf.Dyn64{
			{Tag: int64(elf.DT_SYMTAB), Val: symbolsAt}, {Tag: int64(elf.DT_SYMENT), Val: elf.Sym64Size},
			{Tag: int64(elf.DT_STRTAB), Val: namesAt}, {Tag: int64(elf.DT_STRSZ), Val: sizeOf(names)},
			{Tag: int64(elf.DT_HASH), Val: hashAt}, {Tag: int64(elf.DT_NULL)},
		},
	}
	var file bytes.Buffer
	for _, part := range []any{h, symbols, hash, names} {
		_ = binary.Write(&file, binary.LittleEndian, part) // every part has a fixed size
	}
	return file.Bytes()
}
