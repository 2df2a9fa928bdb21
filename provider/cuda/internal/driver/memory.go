package driver

// #include "call.h"
import "C"

import (
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/sys/vm"
	"github.com/ortshim/go-ortshim/provider"
)

// MemInfo returns the device's free and total bytes.
func (c Context) MemInfo() (free, total uint64, err error) {
	var f, t C.size_t
	err = c.check(C.ortshim_cuMemGetInfo_v2(c.on, &f, &t))
	return uint64(f), uint64(t), err
}

// Alloc takes device memory.
func (c Context) Alloc(size uint64) (provider.Addr, error) {
	var addr C.CUdeviceptr
	err := c.check(C.ortshim_cuMemAlloc_v2(c.on, &addr, C.size_t(size)))
	return provider.Addr(addr), err
}

// Free returns what Alloc gave.
func (c Context) Free(addr provider.Addr) error {
	return c.check(C.ortshim_cuMemFree_v2(c.on, C.CUdeviceptr(addr)))
}

// AllocHost takes host memory that counts as pinned in every context.
func (c Context) AllocHost(size uint64) (provider.Addr, error) {
	var addr unsafe.Pointer
	err := c.check(C.ortshim_cuMemHostAlloc(c.on, &addr, C.size_t(size), C.CU_MEMHOSTALLOC_PORTABLE))
	return provider.Addr(uintptr(addr)), err
}

// FreeHost returns what AllocHost gave.
func (c Context) FreeHost(addr provider.Addr) error {
	return c.check(C.ortshim_cuMemFreeHost(c.on, vm.Pointer(uintptr(addr))))
}

// A Page is [provider.PageSize] bytes of device memory, without an address.
type Page C.CUmemGenericAllocationHandle

func (c Context) location() C.CUmemLocation {
	return C.CUmemLocation{_type: C.CU_MEM_LOCATION_TYPE_DEVICE, id: c.id}
}

// "Pinned" here means only that the memory does not migrate.
func (c Context) pageKind() *C.CUmemAllocationProp {
	return &C.CUmemAllocationProp{_type: C.CU_MEM_ALLOCATION_TYPE_PINNED, location: c.location()}
}

// Granularity returns the size of which every mapping must be a multiple.
func (c Context) Granularity() (uint64, error) {
	var size C.size_t
	err := c.check(C.ortshim_cuMemGetAllocationGranularity(c.on, &size, c.pageKind(), C.CU_MEM_ALLOC_GRANULARITY_MINIMUM))
	return uint64(size), err
}

// Reserve takes addresses that start on a page.
func (c Context) Reserve(size uint64) (provider.Addr, error) {
	var addr C.CUdeviceptr
	err := c.check(C.ortshim_cuMemAddressReserve(c.on, &addr, C.size_t(size), provider.PageSize, 0, 0))
	return provider.Addr(addr), err
}

// Unreserve returns what Reserve gave.
func (c Context) Unreserve(addr provider.Addr, size uint64) error {
	return c.check(C.ortshim_cuMemAddressFree(c.on, C.CUdeviceptr(addr), C.size_t(size)))
}

// CreatePage takes a page.
func (c Context) CreatePage() (Page, error) {
	var page C.CUmemGenericAllocationHandle
	err := c.check(C.ortshim_cuMemCreate(c.on, &page, provider.PageSize, c.pageKind(), 0))
	return Page(page), err
}

// ReleasePage returns a page.
func (c Context) ReleasePage(page Page) error {
	return c.check(C.ortshim_cuMemRelease(c.on, C.CUmemGenericAllocationHandle(page)))
}

// Map puts a page at addr. It cannot be used before Allow.
func (c Context) Map(addr provider.Addr, page Page) error {
	return c.check(C.ortshim_cuMemMap(c.on, C.CUdeviceptr(addr), provider.PageSize, 0, C.CUmemGenericAllocationHandle(page), 0))
}

// Unmap takes the page from addr. It need not wait for work that uses it.
func (c Context) Unmap(addr provider.Addr) error {
	return c.check(C.ortshim_cuMemUnmap(c.on, C.CUdeviceptr(addr), provider.PageSize))
}

// Allow lets the device read and write mapped pages.
func (c Context) Allow(addr provider.Addr, size uint64) error {
	access := C.CUmemAccessDesc{location: c.location(), flags: C.CU_MEM_ACCESS_FLAGS_PROT_READWRITE}
	return c.check(C.ortshim_cuMemSetAccess(c.on, C.CUdeviceptr(addr), C.size_t(size), &access, 1))
}
