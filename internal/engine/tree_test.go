//go:build linux

package engine

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOrigin(t *testing.T) {
	parent, started := origin(os.Getpid())
	require.Equal(t, os.Getppid(), parent)
	require.Positive(t, started)

	shell := filepath.Join(t.TempDir(), "a) R 1 (b")
	require.NoError(t, os.Symlink("/bin/sh", shell))
	child := &exec.Cmd{Path: shell, Args: []string{"sh", "-c", ":"}}
	require.NoError(t, child.Start())
	parent, later := origin(child.Process.Pid)
	require.NoError(t, child.Wait())
	require.Equal(t, os.Getpid(), parent)
	require.GreaterOrEqual(t, later, started)

	parent, started = origin(-1)
	require.Zero(t, parent)
	require.Zero(t, started)
}

func TestATreeIsNamedAfterItsRoot(t *testing.T) {
	const reporter = "ORTSHIM_TEST_TREE_NAME"
	if os.Getenv(reporter) != "" {
		fmt.Println(treeName())
		return
	}
	for name, tc := range map[string]struct {
		limits []string // of a line of shells, and last of their descendant
		root   int
	}{
		"its own":          {[]string{"", "77MiB"}, 1},
		"a grandparent":    {[]string{"", "77MiB", "77MiB", "77MiB"}, 1},
		"another setting":  {[]string{"77MiB0", "77MiB", "77MiB"}, 1},
		"in a broken line": {[]string{"77MiB", "", "77MiB", "77MiB"}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			var args []string
			for i, limit := range tc.limits {
				script := `echo $$; "$@"; exit`
				if i == len(tc.limits)-1 {
					script = `echo $$; exec "$@"`
				}
				args = append(args, "env", SharedLimitVariable+"="+limit, "sh", "-c", script, "sh")
			}
			cmd := exec.Command(args[0], append(args[1:], os.Args[0], "-test.run=^TestATreeIsNamedAfterItsRoot$")...)
			cmd.Env = append(os.Environ(), reporter+"=1", TreeVariable+"=")
			out, err := cmd.Output()
			require.NoError(t, err)
			lines := strings.Fields(string(out))
			require.Regexp(t, "^"+lines[tc.root]+`-[1-9]\d*$`, lines[len(tc.limits)])
		})
	}
}

func TestAGivenTreeNameIsSafeInAPath(t *testing.T) {
	names := map[string]bool{}
	for _, given := range []string{"a", "b", "../a.0", strings.Repeat("é/", 500)} {
		t.Setenv(TreeVariable, given)
		require.Regexp(t, `^\w{1,200}$`, treeName())
		names[treeName()] = true
	}
	require.Len(t, names, 4)
}
