package ortshimtest_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/internal/tool/testenv"
	"github.com/ortshim/go-ortshim/ortshim"
	"github.com/ortshim/go-ortshim/ortshim/ortshimtest"
	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/tensor"
)

// A spy plays the part of a user's test.
type spy struct {
	testing.TB
	cleanup func()
	errors  []string
}

func (s *spy) Cleanup(f func()) { s.cleanup = f }
func (s *spy) Errorf(format string, args ...any) {
	s.errors = append(s.errors, fmt.Sprintf(format, args...))
}

func report(t *testing.T, test func()) string {
	s := &spy{TB: t}
	ortshimtest.CheckLeaks(s)
	test()
	s.cleanup()
	return strings.Join(s.errors, "\n")
}

// here passes a result through, and notes the caller's line.
func here[T any](value T, err error) (T, string) {
	if err != nil {
		panic(err)
	}
	_, file, line, _ := runtime.Caller(1)
	return value, fmt.Sprintf("%s:%d", file, line)
}

func TestLeaksAreNamedWithTheirLines(t *testing.T) {
	rt, _ := here(ortshim.Install(ortshim.Config{Library: testenv.Library(t)}))
	older, _ := here(tensor.CPU.Zeros(dtype.Float32, 1<<20))
	defer older.Close()

	var (
		s                 *ortshim.Session
		out               ortshim.Outputs
		loaded, ran, made string
	)
	got := report(t, func() {
		s, loaded = here(rt.Load(testenv.Model(t, "add.onnx")))
		var x *tensor.Tensor
		x, made = here(tensor.CPU.Zeros(dtype.Float32, 2))
		out, ran = here(s.Run(t.Context(), ortshim.Inputs{"x": x, "y": x}))
		require.NoError(t, x.Close())
		_, err := tensor.Data[float32](x)
		require.ErrorContains(t, err, "closed (it was made at "+made+")")
	})
	require.Equal(t, `ortshim: session "add.onnx", made at `+loaded+", was not closed\n"+
		`ortshim: tensor "sum" (8 B on cpu), made at `+ran+", was not closed", got)

	require.Empty(t, report(t, func() {
		require.NoError(t, out.Close())
		require.NoError(t, s.Close())
	}))
}

func TestUntrackedMemoryIsNoticed(t *testing.T) {
	host, _ := here(pool.Host())
	require.Contains(t, report(t, func() { here(host.Alloc(1000)) }), "more host memory is in use")
}

func TestDebuggingNamesTheLineOfASmallTensor(t *testing.T) {
	for setting, want := range map[string]bool{"1": true, "0": false} {
		t.Setenv("ORTSHIM_DEBUG", setting)
		here(ortshim.Install(ortshim.Config{Library: testenv.Library(t)}))
		x, made := here(tensor.CPU.Zeros(dtype.Uint8, 1))
		require.NoError(t, x.Close())
		_, err := x.Bytes()
		require.Equal(t, want, strings.Contains(err.Error(), made))
	}
}
