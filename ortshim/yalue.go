package ortshim

import (
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"unsafe"

	ort "github.com/yalue/onnxruntime_go"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/tensor"
)

// FromValue returns a tensor that shares the Go slice of one of yalue's tensors,
// and so stays valid after that is destroyed. A Scalar or a tensor of strings,
// which has no slice to share, is copied.
func FromValue(v ort.Value) (*tensor.Tensor, error) {
	t, err := fromValue(v)
	if err != nil {
		return nil, fmt.Errorf("ortshim: make a tensor from %T: %w", v, err)
	}
	return t, nil
}

func fromValue(v ort.Value) (*tensor.Tensor, error) {
	if v == nil || reflect.ValueOf(v).IsZero() || reflect.ValueOf(*v.GetInternals()).IsZero() {
		return nil, fmt.Errorf("%w: it is nil or destroyed", tensor.ErrClosed)
	}
	var shape []int
	for _, n := range v.GetShape() {
		shape = append(shape, int(n))
	}
	switch v := v.(type) {
	case interface{ shared() *tensor.Tensor }:
		return v.shared().Share()
	case interface{ GetContents() ([]string, error) }:
		texts, err := v.GetContents()
		if err != nil {
			return nil, err
		}
		return tensor.FromStrings(texts, shape...)
	}
	getData := reflect.ValueOf(v).MethodByName("GetData") // its result's type varies
	if !getData.IsValid() {
		return nil, fmt.Errorf("%w: want a tensor or scalar; convert the items of a sequence or map one by one", tensor.ErrType)
	}
	data := getData.Call(nil)[0]
	if data.Kind() != reflect.Slice {
		data = reflect.Append(reflect.Zero(reflect.SliceOf(data.Type())), data)
	}
	bytes := unsafe.Slice((*byte)(data.UnsafePointer()), data.Len()*int(data.Type().Elem().Size()))
	return tensor.FromBuffer(tensor.BorrowSlice(bytes), 0, dtype.Type(v.DataType()), shape...)
}

// Value returns t as an input or preallocated output for yalue's sessions. It
// shares t's memory and keeps that alive until its own Destroy.
func (rt *Runtime) Value(t *tensor.Tensor) (ort.Value, error) {
	err := rt.checkYalue()
	var v ort.Value
	if err == nil {
		v, err = newYalueValue(ort.Value.DataType, rt.lib, t)
	}
	if err != nil {
		return nil, fmt.Errorf("ortshim: make an ort.Value of %s: %w", t, err)
	}
	return v, nil
}

// A yalueValue is an ort.Value. D is the result of its DataType method: a cgo
// type private to yalue, which can be inferred but not named.
type yalueValue[D ~uint32] struct {
	lib       *capi.Library
	tensor    *tensor.Tensor // a reference of its own
	native    *capi.Value    // points to the field of internals, which is nil once destroyed
	internals ort.ValueInternalData
}

func newYalueValue[D ~uint32](_ func(ort.Value) D, lib *capi.Library, t *tensor.Tensor) (_ ort.Value, err error) {
	v := &yalueValue[D]{lib: lib}
	field, err := solePointer(&v.internals)
	if err != nil {
		return nil, err
	}
	v.native = (*capi.Value)(field)
	lease, err := t.Lease()
	if err != nil {
		return nil, err
	}
	defer lease.Release()
	if v.tensor, err = t.Share(); err != nil {
		return nil, err
	}
	if *v.native, err = wrapTensor(lib, t, lease.Addr()); err != nil {
		return nil, errors.Join(err, v.Destroy())
	}
	return any(v).(ort.Value), nil
}

func (v *yalueValue[D]) shared() *tensor.Tensor               { return v.tensor }
func (v *yalueValue[D]) DataType() D                          { return D(v.tensor.Type()) }
func (v *yalueValue[D]) GetInternals() *ort.ValueInternalData { return &v.internals }
func (v *yalueValue[D]) GetONNXType() ort.ONNXType            { return ort.ONNXTypeTensor }

func (v *yalueValue[D]) GetShape() ort.Shape {
	shape := make(ort.Shape, v.tensor.Rank())
	for axis := range shape {
		shape[axis] = int64(v.tensor.Dim(axis))
	}
	return shape
}

// ZeroContents has no way to fail, so it logs a failure.
func (v *yalueValue[D]) ZeroContents() {
	zeros, err := tensor.CPU.Zeros(v.tensor.Type(), v.tensor.Shape()...)
	if err == nil {
		err = errors.Join(tensor.Copy(v.tensor, zeros), zeros.Close())
	}
	if err != nil {
		slog.Warn("ortshim: a value was not zeroed", "error", err)
	}
}

func (v *yalueValue[D]) Destroy() error {
	v.lib.Release(*v.native)
	*v.native = nil
	return v.tensor.Close()
}

// nativeOptions returns the OrtSessionOptions inside yalue's, for use with rt.lib.
func (rt *Runtime) nativeOptions(options *ort.SessionOptions) (unsafe.Pointer, error) {
	native, err := optionsPointer(options)
	if err != nil {
		return nil, err
	}
	return native, rt.checkYalue()
}

func optionsPointer(options *ort.SessionOptions) (unsafe.Pointer, error) {
	field, err := solePointer(options)
	if err != nil {
		return nil, err
	}
	if options == nil || *(*unsafe.Pointer)(field) == nil {
		return nil, errors.New("they are nil or destroyed; use NewSessionOptions")
	}
	return *(*unsafe.Pointer)(field), nil
}

// solePointer returns the address of the one field of a struct of yalue's, which
// points to ORT's object.
func solePointer[T any](wrapper *T) (unsafe.Pointer, error) {
	if t := reflect.TypeFor[T](); t.NumField() != 1 || t.Field(0).Type.Kind() != reflect.Pointer {
		return nil, fmt.Errorf("%w: this release of yalue has changed the layout of %s", errors.ErrUnsupported, t)
	}
	return unsafe.Pointer(wrapper), nil
}

// checkYalue makes sure that yalue runs the Runtime's copy of ORT, since one
// copy's objects would corrupt another. Yalue tells only its copy's version.
func (rt *Runtime) checkYalue() error {
	if !ort.IsInitialized() {
		return ort.NotInitializedError
	}
	version := ort.GetVersion()
	for _, lib := range libraries() {
		if lib != rt.lib && lib.Version == version {
			return fmt.Errorf("yalue may be running ONNX Runtime %s from %q, but ortshim runs %s from %q; give both the same path",
				version, lib.Path, rt.lib.Version, rt.lib.Path)
		}
	}
	return nil
}
