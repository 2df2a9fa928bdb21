package allocator

import (
	"bytes"
	_ "embed"
	"log"
	"math"
	"os"
	"strconv"
	"sync"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/internal/sys/vm"
	"github.com/ortshim/go-ortshim/internal/tool/testenv"
	"github.com/ortshim/go-ortshim/internal/tool/testenv/cclient"
	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/pool"
)

//go:embed testdata/client.c
var clientSource string

var loadClient = sync.OnceValues(func() (cclient.Client, error) { return cclient.Load(clientSource, "-ldl") })

// setUp registers the host pool with ORT, and joins a C client to that.
func setUp(t *testing.T) (*capi.Library, *pool.Pool, cclient.Client) {
	lib, err := capi.Open(testenv.Library(t))
	require.NoError(t, err)
	_, err = lib.KeepEnv()
	require.NoError(t, err)
	host, err := pool.Host()
	require.NoError(t, err)
	require.NoError(t, Register(lib, host))
	client, err := loadClient()
	require.NoError(t, err)
	require.Empty(t, client.Text("join", cclient.String(lib.Path)))
	return lib, host, client
}

func TestEverySlot(t *testing.T) {
	_, host, c := setUp(t)
	before := host.Stats()
	require.Equal(t, "Cpu 0 0 0 0", c.Text("fields", c.Call("slot_info")))
	require.Zero(t, c.Call("slot_alloc", 0))
	c.Call("slot_free", 0)

	block, weight := c.Call("slot_alloc", 33), c.Call("slot_reserve", 5<<20)
	require.Zero(t, (block|weight)%64)
	stats := host.Stats()
	require.Equal(t, before.Weights+5<<20+64, stats.Weights)
	require.Equal(t, before.InUse+5<<20+64+128, stats.InUse)
	for key, want := range map[string]uint64{
		"InUse": stats.InUse, "MaxInUse": stats.Peak, "MaxAllocSize": stats.Largest,
		"NumAllocs": before.Allocs + 2, "NumReserves": before.Reserves + 1,
	} {
		require.Equal(t, strconv.FormatUint(want, 10), c.Text("statistic", cclient.String(key)), key)
	}
	require.Equal(t, "-1", c.Text("statistic", cclient.String("Limit")))

	c.Call("slot_free", block)
	c.Call("slot_free", weight)
	require.Zero(t, c.Call("slot_shrink"))
	require.Equal(t, "0", c.Text("statistic", cclient.String("TotalAllocated")))
}

func TestARefusalBecomesAStatus(t *testing.T) {
	_, _, c := setUp(t)
	require.Contains(t, c.Text("make_tensor", math.MaxInt64/4), "bad_alloc: allocate 2.00 EiB on cpu: out of memory")
	require.Empty(t, c.Text("make_tensor", 100))
}

func TestABadFreeIsLoggedAndIgnored(t *testing.T) {
	_, host, c := setUp(t)
	var logged bytes.Buffer
	log.SetOutput(&logged)
	defer log.SetOutput(os.Stderr)

	kept, freed := c.Call("slot_alloc", 10), c.Call("slot_alloc", 10)
	c.Call("slot_free", freed)
	c.Call("slot_free", freed)
	require.Contains(t, logged.String(), "double free")
	c.Call("slot_free", cclient.String("from malloc"))
	require.Contains(t, logged.String(), "foreign")

	c.Call("slot_free", kept)
	require.Zero(t, host.Stats().InUse)
}

func TestAnotherBindingRunsOnThePool(t *testing.T) {
	lib, host, c := setUp(t)
	allocsInARun := func() uint64 {
		before := host.Stats().Allocs
		require.Empty(t, c.Text("run_add", cclient.String(testenv.Model(t, "add.onnx")),
			cclient.String("session.use_env_allocators"), cclient.String("1")))
		require.Zero(t, host.Stats().InUse)
		return host.Stats().Allocs - before
	}
	require.Positive(t, allocsInARun())

	require.Empty(t, c.Text("share_an_arena"))
	require.Zero(t, allocsInARun())
	require.NoError(t, Register(lib, host))
	require.Positive(t, allocsInARun())
}

func TestMemoryInfoRoundTrip(t *testing.T) {
	lib, _, c := setUp(t)
	for text, want := range map[string]string{ // name, device type, vendor, id, memory type
		"cpu":          "Cpu 0 0 0 0",
		"cudapinned:1": "CudaPinned 1 0x10de 1 -1",
		"cuda:2":       "Cuda 1 0x10de 2 0",
		"metal":        "Metal 1 0x106b 0 0",
		"neuron:32767": "Neuron 3 0x1d0f 32767 0",
	} {
		info, err := memoryinfo.Parse(text)
		require.NoError(t, err)
		theirs, err := lib.MemoryInfo(info)
		require.NoError(t, err)
		require.Equal(t, want, c.Text("fields", uintptr(unsafe.Pointer(theirs))))
		back, err := lib.Describe(theirs)
		require.NoError(t, err)
		require.Equal(t, info, back)
	}
}

func TestDescribeORTsOwnInfos(t *testing.T) {
	lib, _, c := setUp(t)
	describe := func(name string, memType memoryinfo.MemType) (memoryinfo.Info, error) {
		return lib.Describe(capi.MemoryInfo(vm.Pointer(c.Call("named", cclient.String(name), 1, uintptr(memType)))))
	}
	for memType, want := range map[memoryinfo.MemType]string{
		memoryinfo.MemDefault: "cuda:1", memoryinfo.MemCPUOutput: "cudapinned:1", memoryinfo.MemCPUInput: "cpu",
	} {
		info, err := describe("Cuda", memType)
		require.NoError(t, err)
		require.Equal(t, want, info.String())
	}
	_, err := describe("Hip", memoryinfo.MemDefault)
	require.ErrorIs(t, err, memoryinfo.ErrNotImplemented)
}
