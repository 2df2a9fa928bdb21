package provider

import "github.com/ortshim/go-ortshim/internal/sys/vm"

// Direct is the part of a [Provider] that is the same for all memory that only
// the CPU moves. Such a provider embeds it, and adds Info, Alloc and Free.
type Direct struct{}

// Layout returns what ORT's CPU kernels expect of a block: alignment for
// AVX-512, and room for the 30 bytes that the arm64 quantised GEMM reads past
// the end.
func (Direct) Layout() Layout { return Layout{Align: 64, Pad: 32} }

// Read copies from src into dst.
func (Direct) Read(dst []byte, src Addr) error {
	copy(dst, vm.Bytes(uintptr(src), uint64(len(dst))))
	return nil
}

// Write copies src to dst.
func (Direct) Write(dst Addr, src []byte) error {
	copy(vm.Bytes(uintptr(dst), uint64(len(src))), src)
	return nil
}

// Copy copies size bytes from src to dst.
func (d Direct) Copy(dst, src Addr, size uint64) error {
	return d.Write(dst, vm.Bytes(uintptr(src), size))
}

// Fill sets size bytes at dst to value.
func (Direct) Fill(dst Addr, size uint64, value byte) error {
	b := vm.Bytes(uintptr(dst), size)
	if value == 0 {
		clear(b)
		return nil
	}
	b[0] = value
	for done := 1; done < len(b); done *= 2 {
		copy(b[done:], b[:done])
	}
	return nil
}

// Synchronize returns at once: the CPU queues nothing.
func (Direct) Synchronize() error { return nil }
