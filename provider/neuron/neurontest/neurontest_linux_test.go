package neurontest

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/sys/vm"
	"github.com/ortshim/go-ortshim/internal/tool/testenv/cclient"
)

// A silent fake proves something only if it can object.
func TestFakeSeesMisuse(t *testing.T) {
	name := cclient.String("x")
	// made calls a function whose last argument receives a handle, and returns
	// where that is kept.
	made := func(f Fake, function string, args ...uintptr) uintptr {
		out := cclient.String("12345678")
		f.client.Call(function, append(args, out)...)
		return out
	}
	handle := func(at uintptr) uintptr { return *(*uintptr)(vm.Pointer(at)) }
	tensor := func(f Fake, core uintptr) uintptr { return made(f, "nrt_tensor_allocate", 0, core, 8, name) }

	for want, misuse := range map[string]func(Fake){
		"size <= HOST_LIMIT": func(f Fake) { made(f, "nrt_tensor_allocate", 1, ^uintptr(0), 5<<20, name) },
		"nrt_tensor_memset needs holds": func(f Fake) {
			f.client.Call("nrt_tensor_memset", handle(tensor(f, 0)), 1, 0, 8)
		},
		"nrt_tensor_copy needs reaches": func(f Fake) {
			f.client.Call("nrt_tensor_copy", handle(tensor(f, 0)), 0, handle(tensor(f, 1)), 0, 8)
		},
		"nrt_tensor_write needs holds": func(f Fake) {
			x := tensor(f, 0)
			stale := handle(x)
			f.client.Call("nrt_tensor_free", x)
			f.client.Call("nrt_tensor_write", stale, name, 0, 1)
		},
		"a live tensor that is in no set": func(f Fake) {
			x := tensor(f, 0)
			f.client.Call("nrt_add_tensor_to_tensor_set", handle(made(f, "nrt_allocate_tensor_set")), name, handle(x))
			f.client.Call("nrt_tensor_free", x)
		},
	} {
		f := load(t)
		f.client.Call("nrt_init", 1, name, name)
		misuse(f)
		require.Contains(t, f.Misuse(), want)
	}

	f := load(t)
	tensor(f, 0)
	require.Equal(t, "nrt_tensor_allocate needs initialized", f.Misuse())

	f = load(t)
	f.client.Call("nrt_init", 1, name, name)
	set, replaced := handle(made(f, "nrt_allocate_tensor_set")), tensor(f, 0)
	f.client.Call("nrt_add_tensor_to_tensor_set", set, name, handle(replaced))
	f.client.Call("nrt_add_tensor_to_tensor_set", set, name, handle(tensor(f, 0)))
	f.client.Call("nrt_tensor_free", replaced)
	require.Empty(t, f.Misuse(), "a name may be added again, which frees its first tensor from the set")
}
