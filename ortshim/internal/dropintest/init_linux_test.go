package dropintest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	ort "github.com/yalue/onnxruntime_go"

	"github.com/ortshim/go-ortshim/internal/engine"
	"github.com/ortshim/go-ortshim/internal/tool/testenv"
	"github.com/ortshim/go-ortshim/ortshim"
)

// In each case, ORT's own threads have a different reason to call Go. With no limit of
// its own, it is under a cgroup.
var initCases = map[string]struct {
	build  func(*builder) string
	inputs []yalueInput
	limit  string
}{
	"credit":  {groupedAttention, pastTokens(4096), ""},
	"C heap":  {fourBitProduct, []yalueInput{noise(64, quantizedDepth)}, ""},
	"refusal": {groupedAttention, pastTokens(4096), "20MiB"},
}

const initThreads = 4

// What came of the last run that init made.
var (
	initBits []uint32
	errInit  error
)

func init() {
	tc, chosen := initCases[os.Getenv("ORTSHIM_TEST_CASE")]
	if !chosen {
		return
	}
	defer time.AfterFunc(30*time.Second, func() { panic("a run in init hangs") }).Stop()
	must := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	engine.CgroupRoot = os.Getenv("ORTSHIM_TEST_CGROUP")
	_, err := ortshim.Install(ortshim.Config{})
	must(err)
	must(ort.InitializeEnvironment())
	options, err := ort.NewSessionOptions()
	must(err)
	defer options.Destroy()
	must(options.SetIntraOpNumThreads(initThreads))
	path := os.Getenv("ORTSHIM_TEST_MODEL")
	inputs, outputs, err := ort.GetInputOutputInfoWithOptions(path, options)
	must(err)
	var names []string
	for _, input := range inputs {
		names = append(names, input.Name)
	}
	s, err := ort.NewDynamicAdvancedSession(path, names, []string{outputs[0].Name}, options)
	must(err)
	defer s.Destroy()
	for range 3 { // the calling thread may do the whole of a loop before another wakes
		initBits, errInit = dropIn{outputs: 1}.run(s.Run, tc.inputs...)
	}
}

// Until init has returned, Go keeps waiting any thread that it did not start.
func TestInitCanRunASessionWithThreads(t *testing.T) {
	t.Parallel()
	for name, tc := range initCases {
		t.Run(name, func(t *testing.T) {
			path, root := generate(t, "scratch", tc.build), t.TempDir()
			if tc.limit == "" {
				root = cgroupFiles(t)
				require.NoError(t, os.WriteFile(filepath.Join(root, "group/memory.current"), fmt.Appendln(nil, fakeLimit+32*mib), 0o600))
			}
			if !testenv.Subprocess(t, "ORTSHIM_TEST_CASE="+name, "ORTSHIM_TEST_MODEL="+path, "ORTSHIM_TEST_CGROUP="+root,
				"ORTSHIM_LIMIT="+tc.limit, "ORTSHIM_LIBRARY="+testenv.Library(t)) {
				return
			}
			t.Log(errInit)
			if tc.limit != "" && errInit != nil { // the run goes on if only ORT's own threads were short
				require.ErrorContains(t, errInit, "over the limit of 20.0 MiB")
				return
			}
			require.NoError(t, errInit)
			require.True(t, slices.Equal(openDropIn(t, nil, path, initThreads).mustRun(tc.inputs...), initBits))
		})
	}
}
