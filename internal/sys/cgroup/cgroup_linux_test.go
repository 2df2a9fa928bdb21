package cgroup

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	mountV2          = "30 25 0:26 / /cg rw - cgroup2 cgroup2 rw\n"
	mountV1          = "31 25 0:27 / /cg/cpu rw - cgroup cgroup rw,cpu\n32 25 0:28 / /cg/memory rw - cgroup cgroup rw,memory\n"
	mountV1Container = "32 25 0:28 /docker/abc /cg/memory ro - cgroup cgroup rw,memory\n"
)

type files = map[string]string

func tree(t testing.TB, all files) string {
	root := t.TempDir()
	write(t, root, all)
	return root
}

func write(t testing.TB, root string, all files) {
	for name, text := range all {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o644))
	}
}

func TestLimitedGroups(t *testing.T) {
	const v1None = "9223372036854771712\n"
	type limited struct{ limit, fixed, mapped int64 }
	for name, tc := range map[string]struct {
		cgroup, mounts string
		files          files
		want           []limited
	}{
		"v2 container, with page cache": {"0::/\n", mountV2, files{
			"cg/memory.max": "1000\n", "cg/memory.high": "max\n", "cg/memory.current": "900\n",
			"cg/memory.stat": "anon 240\nfile 650\nshmem 50\nfile_mapped 170\nactive_file 200\ninactive_file 400\nslab_reclaimable 10\n",
		}, []limited{{1000, 290, 120}}},
		"v2 parent crowded by a sibling": {"0::/pod/app\n", mountV2, files{
			"cg/pod/app/memory.max": "1000\n", "cg/pod/app/memory.current": "100\n",
			"cg/pod/memory.max": "2000\n", "cg/pod/memory.current": "1600\n",
		}, []limited{{1000, 100, 0}, {2000, 1600, 0}}},
		"v2 without a limit": {"0::/app\n", mountV2, files{"cg/app/memory.max": "max\n", "cg/app/memory.high": "max\n"}, nil},
		"memory.high": {"0::/a/b\n", mountV2, files{
			"cg/a/b/memory.max": "max\n", "cg/a/b/memory.high": "700\n", "cg/a/b/memory.current": "0\n",
			"cg/a/memory.max": "800\n", "cg/a/memory.high": "900\n", "cg/a/memory.current": "0\n",
		}, []limited{{700, 0, 0}, {800, 0, 0}}},
		"v1 beside an empty v2": {"4:memory:/app\n1:cpu:/\n0::/\n", mountV1 + mountV2, files{
			"cg/memory/memory.limit_in_bytes":     v1None,
			"cg/memory/app/memory.limit_in_bytes": "1000\n", "cg/memory/app/memory.usage_in_bytes": "500\n",
			"cg/memory/app/memory.stat": "inactive_file 1\ntotal_inactive_file 300\ntotal_mapped_file 70\ntotal_shmem 20\n",
		}, []limited{{1000, 200, 50}}},
		"v1 container": {"4:memory:/docker/abc\n", mountV1Container, files{
			"cg/memory/memory.limit_in_bytes": "1000\n", "cg/memory/memory.usage_in_bytes": "50\n",
		}, []limited{{1000, 50, 0}}},
		"v1 limit on a hidden parent": {"4:memory:/docker/abc\n", mountV1Container, files{
			"cg/memory/memory.limit_in_bytes": v1None, "cg/memory/memory.usage_in_bytes": "50\n",
			"cg/memory/memory.stat": "hierarchical_memory_limit 600\n",
		}, []limited{{600, 50, 0}}},
		"v1 hidden parent without one": {"4:memory:/docker/abc\n", mountV1Container, files{
			"cg/memory/memory.limit_in_bytes": v1None, "cg/memory/memory.stat": "hierarchical_memory_limit " + v1None,
		}, nil},
		"v1 limit on a visible parent counts once": {"4:memory:/pod/app\n", mountV1, files{
			"cg/memory/release_agent":                 "",
			"cg/memory/pod/app/memory.limit_in_bytes": v1None, "cg/memory/pod/app/memory.stat": "hierarchical_memory_limit 600\n",
			"cg/memory/pod/memory.limit_in_bytes": "600\n", "cg/memory/pod/memory.usage_in_bytes": "50\n",
		}, []limited{{600, 50, 0}}},
		"someone else's mount": {"4:memory:/other\n", mountV1Container, files{"cg/memory/memory.limit_in_bytes": "1000\n"}, nil},
		"overfull":             {"0::/\n", mountV2, files{"cg/memory.max": "1000\n", "cg/memory.current": "1100\n"}, []limited{{1000, 1100, 0}}},
		"zero is a limit":      {"0::/\n", mountV2, files{"cg/memory.max": "0\n", "cg/memory.current": "0\n"}, []limited{{1, 0, 0}}},
		"malformed statistics": {"0::/\n", mountV2, files{
			"cg/memory.max": "1000\n", "cg/memory.current": "900\n", "cg/memory.stat": "active_file -5\n\x00\nfile_mapped 999\ninactive_file 30\n",
		}, []limited{{1000, 870, 30}}},
		"malformed tables": {"memory\n::\n", "cgroup2\n", files{"cg/memory.max": "1000\n"}, nil},
		"nothing shown":    {"", "", files{}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			tc.files["proc/self/cgroup"], tc.files["proc/self/mountinfo"] = tc.cgroup, tc.mounts
			var got []limited
			for _, group := range (&Finder{Root: tree(t, tc.files)}).Groups() {
				limit, err := group.Limit()
				if require.NoError(t, err); limit != 0 {
					usage, err := group.Usage()
					require.NoError(t, err)
					got = append(got, limited{limit, usage.Fixed, usage.Mapped})
				}
			}
			require.Equal(t, tc.want, got)
		})
	}
}

func TestFilesThatCannotBeRead(t *testing.T) {
	for name, tc := range map[string]struct {
		files files
		limit int64
	}{
		"empty":                  {files{"memory.max": "", "memory.current": ""}, 0},
		"words":                  {files{"memory.max": "1G\n", "memory.current": "max\n"}, 0},
		"negative":               {files{"memory.max": "-1\n", "memory.current": "-1\n"}, 0},
		"folders":                {files{"memory.max/x": "", "memory.current/x": ""}, 0},
		"memory.max still holds": {files{"memory.max": "1000\n", "memory.high": "?"}, 1000},
		"and so does high":       {files{"memory.max": "?", "memory.high": "1000\n"}, 1000},
	} {
		t.Run(name, func(t *testing.T) {
			group := Group{Dir: tree(t, tc.files), layout: v2}
			limit, err := group.Limit()
			require.ErrorContains(t, err, group.Dir)
			require.Equal(t, tc.limit, limit)
			_, err = group.Usage()
			require.ErrorContains(t, err, "memory.current")
		})
	}
}

func TestFinderFollowsAMove(t *testing.T) {
	root := tree(t, files{"proc/self/cgroup": "0::/a\n", "proc/self/mountinfo": mountV2, "cg/a/x": "", "cg/b/x": ""})
	finder := Finder{Root: root}
	requireIn := func(dir, why string) (id string) {
		t.Helper()
		require.Equal(t, []Group{{Dir: root + dir, layout: v2}, {Dir: root + "/cg", layout: v2}}, finder.Groups(), why)
		id, err := finder.Groups()[0].ID()
		require.NoError(t, err)
		return id
	}
	first := requireIn("/cg/a", "at first")
	write(t, root, files{"proc/self/cgroup": "0::/b\n"})
	require.NotEqual(t, first, requireIn("/cg/b", "after a move"))

	require.NoError(t, os.RemoveAll(root+"/proc"))
	requireIn("/cg/b", "a failed read changes nothing")
	write(t, root, files{"proc/self/cgroup": "0::/a\n"})
	requireIn("/cg/b", "nor does one of the mounts")
	write(t, root, files{"proc/self/mountinfo": mountV2})
	require.Equal(t, first, requireIn("/cg/a", "and it is tried again"))
}

func TestProcesses(t *testing.T) {
	root := tree(t, files{"cgroup.procs": "1\n", "a/cgroup.procs": "2\n3\n", "a/cgroup.threads": "2\n3\n9\n", "a/b/cgroup.procs": "4\n", "a/c/cgroup.procs": ""})
	for dir, want := range map[string]int{"": 4, "/a": 3, "/a/c": 0, "/gone": 0} {
		require.Equal(t, want, Group{Dir: root + dir}.Processes(), dir)
	}
}

func FuzzRead(f *testing.F) {
	f.Add("1000\n", "900\n", "active_file 200\ninactive_file 18446744073709551615\n")
	f.Add("18446744073709551615", "18446744073709551615", "active_file 9223372036854775807\ninactive_file 9223372036854775807\nshmem 9223372036854775807\n")
	f.Add("max", "5", "total_active_file 9\ntotal_mapped_file 9\nhierarchical_memory_limit 9223372036854775807\n")
	f.Fuzz(func(t *testing.T, limit, usage, stat string) {
		for _, layout := range []*layout{v1, v2} {
			group := Group{tree(t, files{layout.limits[0]: limit, layout.usage: usage, "memory.stat": stat}), layout, layout == v1}
			found, _ := group.Limit()
			require.GreaterOrEqual(t, found, int64(0))
			if given, err := strconv.ParseUint(strings.TrimSpace(limit), 10, 61); err == nil {
				require.Positive(t, found)
				require.LessOrEqual(t, found, max(int64(given), 1))
			}
			if u, err := group.Usage(); err == nil {
				total, err := strconv.ParseUint(strings.TrimSpace(usage), 10, 64)
				require.NoError(t, err)
				require.GreaterOrEqual(t, min(u.Fixed, u.Mapped), int64(0))
				require.LessOrEqual(t, uint64(u.Fixed+u.Mapped), total)
			}
		}
	})
}
