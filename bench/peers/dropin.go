package main

import (
	"encoding/binary"
	"errors"
	"hash"
	"time"
	"unsafe"

	ort "github.com/yalue/onnxruntime_go"

	"github.com/ortshim/go-ortshim/ortshim"
)

// loadDropIn sets up a yalue program.
func loadDropIn(j job, _ *ortshim.Runtime, data [][]byte) (runner, error) {
	ort.SetSharedLibraryPath(j.Library)
	if err := ort.InitializeEnvironment(); err != nil {
		return nil, err
	}
	options, runOptions, err := yalueOptions(j)
	if err != nil {
		return nil, err
	}
	if j.Live > 0 {
		return loadVtable(j)
	}

	sessions := make([]*ort.DynamicAdvancedSession, j.Sessions)
	var inputNames []string
	for _, in := range j.Inputs {
		inputNames = append(inputNames, in.Name)
	}
	for i := range sessions {
		if sessions[i], err = ort.NewDynamicAdvancedSession(j.Model, inputNames, j.Outputs, options); err != nil {
			return nil, err
		}
	}
	cases := make([][]ort.Value, len(j.Cases))
	for c, shapes := range j.Cases {
		for i, shape := range shapes {
			value, err := yalueValue(j.Inputs[i].Type, shape, data[i])
			if err != nil {
				return nil, err
			}
			cases[c] = append(cases[c], value)
		}
	}

	return func(session, c int, digest hash.Hash) (time.Duration, error) {
		outputs, start := make([]ort.Value, len(j.Outputs)), time.Now()
		if err := sessions[session].RunWithOptions(cases[c], outputs, runOptions); err != nil {
			return 0, err
		}
		took := time.Since(start)
		var err error
		for _, output := range outputs {
			if digest != nil {
				values := output.(*ort.Tensor[float32]).GetData()
				digest.Write(unsafe.Slice((*byte)(unsafe.Pointer(&values[0])), 4*len(values)))
			}
			err = errors.Join(err, output.Destroy())
		}
		return took, err
	}, nil
}

func yalueOptions(j job) (options *ort.SessionOptions, run *ort.RunOptions, err error) {
	if options, err = ort.NewSessionOptions(); err != nil {
		return nil, nil, err
	}
	switch j.Memory {
	case "shared":
		info, infoErr := ort.GetMemoryInfo()
		err = errors.Join(infoErr, ort.CreateAndRegisterAllocator(info, nil),
			options.AddSessionConfigEntry("session.use_env_allocators", "1"), options.SetMemPattern(false))
	case "shrink":
		if run, err = ort.NewRunOptions(); err == nil {
			err = run.AddRunConfigEntry("memory.enable_memory_arena_shrinkage", "cpu:0")
		}
	case "none":
		err = errors.Join(options.SetCpuMemArena(false), options.SetMemPattern(false))
	}
	return options, run, errors.Join(err, options.SetIntraOpNumThreads(j.Threads))
}

func yalueValue(typ string, shape []int64, data []byte) (ort.Value, error) {
	switch {
	case len(shape) == 0:
		return ort.NewScalar(int64(binary.LittleEndian.Uint64(data)))
	case typ == "int64":
		return ort.NewCustomDataTensor(shape, data[:8*elements(shape)], ort.TensorElementDataTypeInt64)
	default:
		return ort.NewCustomDataTensor(shape, data[:4*elements(shape)], ort.TensorElementDataTypeFloat)
	}
}
