package cgroup

import (
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	mountV2          = "30 25 0:26 / /cg rw - cgroup2 cgroup2 rw\n"
	mountV1          = "31 25 0:27 / /cg/cpu rw - cgroup cgroup rw,cpu\n32 25 0:28 / /cg/memory rw - cgroup cgroup rw,memory\n"
	mountV1Container = "32 25 0:28 /docker/abc /cg/memory ro - cgroup cgroup rw,memory\n"
)

func tree(t testing.TB, files map[string]string) string {
	root := t.TempDir()
	require.NoError(t, os.MkdirAll(root+"/proc/7", 0o755))
	require.NoError(t, os.Symlink("7", root+"/proc/self"))
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o644))
	}
	return root
}

func TestAllowance(t *testing.T) {
	const own, unlimited = 100, math.MaxInt64
	for name, tc := range map[string]struct {
		cgroup, mounts string
		files          map[string]string
		want           uint64
	}{
		"v2 container, with page cache": {"0::/\n", mountV2, map[string]string{
			"cg/memory.max": "1000\n", "cg/memory.current": "900\n",
			"cg/memory.stat": "anon 300\nfile 650\nshmem 50\nactive_file 200\ninactive_file 400\n",
		}, 700},
		"v2 parent crowded by a sibling": {"0::/pod/app\n", mountV2, map[string]string{
			"cg/pod/app/memory.max": "1000\n", "cg/pod/app/memory.current": "100\n",
			"cg/pod/memory.max": "2000\n", "cg/pod/memory.current": "1600\n",
		}, 375},
		"v2 without a limit": {"0::/app\n", mountV2, map[string]string{"cg/app/memory.max": "max\n"}, unlimited},
		"v1 beside an empty v2": {"4:memory:/app\n1:cpu:/\n0::/\n", mountV1 + mountV2, map[string]string{
			"cg/memory/memory.limit_in_bytes":     "9223372036854771712\n",
			"cg/memory/app/memory.limit_in_bytes": "1000\n", "cg/memory/app/memory.usage_in_bytes": "500\n",
			"cg/memory/app/memory.stat": "inactive_file 1\ntotal_inactive_file 300\n",
		}, 800},
		"v1 container": {"4:memory:/docker/abc\n", mountV1Container, map[string]string{
			"cg/memory/memory.limit_in_bytes": "1000\n", "cg/memory/memory.usage_in_bytes": "50\n",
		}, 900},
		"someone else's mount": {"4:memory:/other\n", mountV1Container, map[string]string{
			"cg/memory/memory.limit_in_bytes": "1000\n",
		}, unlimited},
		"full":          {"0::/\n", mountV2, map[string]string{"cg/memory.max": "1000\n", "cg/memory.current": "1100\n"}, 1},
		"nearly full":   {"0::/\n", mountV2, map[string]string{"cg/memory.max": "1000\n", "cg/memory.current": "1020\n"}, 60},
		"nothing shown": {"", "", map[string]string{}, unlimited},
	} {
		t.Run(name, func(t *testing.T) {
			tc.files["proc/7/cgroup"], tc.files["proc/7/mountinfo"] = tc.cgroup, tc.mounts
			require.Equal(t, tc.want, NewAllowance(Find(tree(t, tc.files))).Bytes(own, 0))
		})
	}
}

func TestAllowanceOverTime(t *testing.T) {
	dir := tree(t, map[string]string{v2.limit: "1000\n", v2.usage: "400\n"})
	allowance, usage := NewAllowance([]Group{{dir, v2}}), filepath.Join(dir, v2.usage)
	use := func(text string) { require.NoError(t, os.WriteFile(usage, []byte(text), 0o644)) }
	require.EqualValues(t, 500, allowance.Bytes(0, 0))
	require.EqualValues(t, 500, allowance.Bytes(450, 450), "unwritten memory does not hide the others")
	use("850")
	require.EqualValues(t, 500, allowance.Bytes(450, 450))
	use("950")
	require.EqualValues(t, 400, allowance.Bytes(450, 450), "the others grew")
	use("550")
	require.EqualValues(t, 800, allowance.Bytes(450, 0), "and shrank")

	require.NoError(t, os.Remove(usage))
	require.NoError(t, os.Mkdir(usage, 0o755))
	require.EqualValues(t, 800, allowance.Bytes(450, 0), "a failed read changes nothing")
}

func FuzzRead(f *testing.F) {
	f.Add("1000\n", "900\n", "active_file 200\ninactive_file 18446744073709551615\n")
	f.Fuzz(func(t *testing.T, limit, usage, stat string) {
		group := Group{tree(t, map[string]string{v2.limit: limit, v2.usage: usage, "memory.stat": stat}), v2}
		allowance := NewAllowance([]Group{group}).Bytes(0, 0)
		require.Positive(t, allowance)
		if limit, _, err := group.read(); err == nil {
			require.LessOrEqual(t, allowance, max(limit, 1))
		}
	})
}
