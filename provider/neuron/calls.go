package neuron

/*
#include "abi.h"

// Every execution makes these calls, whose handles can then stay on the stack.
#cgo noescape ortshim_nrt_tensor_allocate_slice
#cgo nocallback ortshim_nrt_tensor_allocate_slice
#cgo noescape ortshim_nrt_tensor_free
#cgo nocallback ortshim_nrt_tensor_free
#cgo noescape ortshim_nrt_allocate_tensor_set
#cgo nocallback ortshim_nrt_allocate_tensor_set
#cgo noescape ortshim_nrt_destroy_tensor_set
#cgo nocallback ortshim_nrt_destroy_tensor_set
*/
import "C"

import (
	"bytes"
	"errors"
	"fmt"
	"unsafe"

	"github.com/ortshim/go-ortshim/internal/sys/dl"
)

// This file converts and forwards. Its callers check every range and lifetime.

type (
	tensorHandle = *C.nrt_tensor_t
	modelHandle  = *C.nrt_model_t
	setHandle    = unsafe.Pointer
)

// A function is an entry point of libnrt.
type function struct {
	name  string
	entry C.uintptr_t
}

func (f *function) bind(image dl.Image, name string) error {
	if *f = (function{name, C.uintptr_t(image.Symbol(name))}); f.entry == 0 {
		return fmt.Errorf("it has no %s", name)
	}
	return nil
}

func (f *function) check(status C.NRT_STATUS) error {
	if status == 0 {
		return nil
	}
	return &Error{f.name, Status(status)}
}

// calls holds the entry points.
type calls struct {
	total, visible, init, stats                    function
	allocate, slice, free, read, write, copy, fill function
	newSet, addToSet, destroySet                   function
	load, unload, describe, forget, execute        function
}

func (c *calls) bind(image dl.Image) error {
	return errors.Join(
		c.total.bind(image, "nrt_get_total_vnc_count"),
		c.visible.bind(image, "nrt_get_visible_vnc_count"),
		c.init.bind(image, "nrt_init"),
		c.stats.bind(image, "nrt_get_vnc_memory_stats"),
		c.allocate.bind(image, "nrt_tensor_allocate"),
		c.slice.bind(image, "nrt_tensor_allocate_slice"),
		c.free.bind(image, "nrt_tensor_free"),
		c.read.bind(image, "nrt_tensor_read"),
		c.write.bind(image, "nrt_tensor_write"),
		c.copy.bind(image, "nrt_tensor_copy"),
		c.fill.bind(image, "nrt_tensor_memset"),
		c.newSet.bind(image, "nrt_allocate_tensor_set"),
		c.addToSet.bind(image, "nrt_add_tensor_to_tensor_set"),
		c.destroySet.bind(image, "nrt_destroy_tensor_set"),
		c.load.bind(image, "nrt_load"),
		c.unload.bind(image, "nrt_unload"),
		c.describe.bind(image, "nrt_get_model_tensor_info"),
		c.forget.bind(image, "nrt_free_model_tensor_info"),
		c.execute.bind(image, "nrt_execute"),
	)
}

// A cName is a name that ends in a zero byte, for the length of a call.
type cName string

func newCName(name string) cName { return cName(name + "\x00") }

func (n cName) pointer() *C.char { return (*C.char)(unsafe.Pointer(unsafe.StringData(string(n)))) }

func bytesPointer(b []byte) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(b)) }

// versionOf needs no other entry point, so that an old library is reported as
// old and not as incomplete.
func versionOf(image dl.Image) (Version, error) {
	var f function
	if err := f.bind(image, "nrt_get_version"); err != nil {
		return Version{}, err
	}
	var v C.nrt_version_t
	err := f.check(C.ortshim_nrt_get_version(f.entry, &v, C.sizeof_nrt_version_t))
	return Version{int(v.rt_major), int(v.rt_minor), int(v.rt_patch)}, err
}

func (c *calls) countCores() (visible, total int, err error) {
	var v, t C.uint32_t
	if err = c.total.check(C.ortshim_nrt_get_total_vnc_count(c.total.entry, &t)); err == nil {
		err = c.visible.check(C.ortshim_nrt_get_visible_vnc_count(c.visible.entry, &v))
	}
	return int(v), int(t), err
}

func (c *calls) initialize() error {
	none := newCName("").pointer()
	return c.init.check(C.ortshim_nrt_init(c.init.entry, C.NRT_FRAMEWORK_TYPE_NO_FW, none, none))
}

func (c *calls) memoryStats(core int) (Stats, error) {
	var (
		s       C.nrt_vnc_memory_stats_t
		written C.size_t
	)
	err := c.stats.check(C.ortshim_nrt_get_vnc_memory_stats(c.stats.entry, C.uint32_t(core), &s, C.sizeof_nrt_vnc_memory_stats_t, &written))
	return Stats{Used: uint64(s.bytes_used), Limit: uint64(s.bytes_limit)}, err
}

func (c *calls) allocateTensor(where Placement, core, size int, name cName) (t tensorHandle, err error) {
	err = c.allocate.check(C.ortshim_nrt_tensor_allocate(c.allocate.entry,
		C.nrt_tensor_placement_t(where), C.int(core), C.size_t(size), name.pointer(), &t))
	return t, err
}

func (c *calls) sliceTensor(parent tensorHandle, offset, size int, name cName) (t tensorHandle, err error) {
	err = c.slice.check(C.ortshim_nrt_tensor_allocate_slice(c.slice.entry, parent, C.size_t(offset), C.size_t(size), name.pointer(), &t))
	return t, err
}

func (c *calls) freeTensor(t tensorHandle) { C.ortshim_nrt_tensor_free(c.free.entry, &t) }

func (c *calls) readTensor(dst []byte, src tensorHandle, offset int) error {
	return c.read.check(C.ortshim_nrt_tensor_read(c.read.entry, src, bytesPointer(dst), C.size_t(offset), C.size_t(len(dst))))
}

func (c *calls) writeTensor(dst tensorHandle, offset int, src []byte) error {
	return c.write.check(C.ortshim_nrt_tensor_write(c.write.entry, dst, bytesPointer(src), C.size_t(offset), C.size_t(len(src))))
}

func (c *calls) copyTensor(dst tensorHandle, to int, src tensorHandle, from, size int) error {
	return c.copy.check(C.ortshim_nrt_tensor_copy(c.copy.entry, src, C.size_t(from), dst, C.size_t(to), C.size_t(size)))
}

func (c *calls) fillTensor(dst tensorHandle, offset, size int, value byte) error {
	return c.fill.check(C.ortshim_nrt_tensor_memset(c.fill.entry, dst, C.uint64_t(offset), C.int(value), C.size_t(size)))
}

func (c *calls) allocateSet() (set setHandle, err error) {
	err = c.newSet.check(C.ortshim_nrt_allocate_tensor_set(c.newSet.entry, &set))
	return set, err
}

func (c *calls) addTensor(set setHandle, name cName, t tensorHandle) error {
	return c.addToSet.check(C.ortshim_nrt_add_tensor_to_tensor_set(c.addToSet.entry, set, name.pointer(), t))
}

func (c *calls) freeSet(set setHandle) { C.ortshim_nrt_destroy_tensor_set(c.destroySet.entry, &set) }

func (c *calls) loadModel(neff []byte, core int) (m modelHandle, err error) {
	const deprecated = -1
	err = c.load.check(C.ortshim_nrt_load(c.load.entry, bytesPointer(neff), C.size_t(len(neff)), C.int32_t(core), deprecated, &m))
	return m, err
}

func (c *calls) unloadModel(m modelHandle) error {
	return c.unload.check(C.ortshim_nrt_unload(c.unload.entry, m))
}

func (c *calls) executeModel(m modelHandle, inputs, outputs setHandle) error {
	return c.execute.check(C.ortshim_nrt_execute(c.execute.entry, m, inputs, outputs))
}

func (c *calls) describeModel(m modelHandle) (inputs, outputs []TensorInfo, err error) {
	var array *C.nrt_tensor_info_array_t
	if err := c.describe.check(C.ortshim_nrt_get_model_tensor_info(c.describe.entry, m, &array)); err != nil {
		return nil, nil, err
	}
	for _, entry := range unsafe.Slice(C.ortshim_nrt_infos(array), array.tensor_count) {
		name, _, _ := bytes.Cut(C.GoBytes(unsafe.Pointer(&entry.name), C.int(len(entry.name))), []byte{0})
		typ, _ := TypeOf(int(entry.dtype))
		info := TensorInfo{Name: string(name), Type: typ, Size: int(entry.size)}
		for _, n := range unsafe.Slice(entry.shape, entry.ndim) {
			info.Shape = append(info.Shape, int(n))
		}
		if entry.usage == C.NRT_TENSOR_USAGE_INPUT {
			inputs = append(inputs, info)
		} else {
			outputs = append(outputs, info)
		}
	}
	return inputs, outputs, c.forget.check(C.ortshim_nrt_free_model_tensor_info(c.forget.entry, array))
}
