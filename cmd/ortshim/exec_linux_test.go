package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/tool/testenv/cclient"
)

// These cover the command. `make test-clients` covers it with the real library.

func emptyShim(t *testing.T, name string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, cclient.Compile(path, "int ortshim_open;"))
	return path
}

// The command replaces its process, so it gets a copy of the test's.
func TestExecBecomesTheProgram(t *testing.T) {
	if line := os.Getenv("EXEC_ARGS"); line != "" {
		os.Exit(execute(t.Context(), strings.Split(line, "\n"), os.Stdout, os.Stderr))
	}
	shim := emptyShim(t, "libortshim.so")
	run := func(args ...string) (string, *os.ProcessState) {
		cmd := exec.Command("sh", "-c", `trap "" PIPE; exec "$@"`, "sh", os.Args[0], "-test.run=^TestExecBecomesTheProgram$")
		cmd.Env = []string{
			"PATH=" + os.Getenv("PATH"), "TMPDIR=" + t.TempDir(), "LD_PRELOAD=libm.so.6",
			"EXEC_ARGS=" + strings.Join(append([]string{"exec", "--shim", shim}, args...), "\n"),
		}
		output, _ := cmd.CombinedOutput()
		return string(output), cmd.ProcessState
	}

	output, state := run("--limit", "2GiB", "--summary", "sh", "-c",
		`printf '%s|' "$@" $$ $LD_PRELOAD $ORTSHIM_LIMIT $ORTSHIM_SUMMARY $ORT_DISABLE_TELEMETRY; exit 42`, "sh", "--limit", "", "a é")
	require.Equal(t, "--limit||a é|"+strconv.Itoa(state.Pid())+"|libm.so.6:"+shim+"|2GiB|text|1|", output)
	require.Equal(t, 42, state.ExitCode())

	_, state = run("--", "sh", "-c", "kill -PIPE $$; kill -TERM $$; sleep 5") // the first is still ignored
	require.Equal(t, syscall.SIGTERM, state.Sys().(syscall.WaitStatus).Signal())
}

func TestExecSaysWhyItCannot(t *testing.T) {
	static := filepath.Join(t.TempDir(), "static") // like a static program, it names no loader
	require.NoError(t, cclient.Compile(static, "int nothing;"))
	for want, args := range map[string][]string{
		"name a program": {},
		"--limit":        {"--limit", "lots", "true"},

		"--limit: a limit of \"0\" would refuse everything": {"--limit", "0", "true"},
		"--shared-limit: size \"lots\"":                     {"--shared-limit", "lots", "true"},
		"--shared-limit: a limit of \"0\"":                  {"--shared-limit", "0", "true"},

		"not found":            {"no-such-program"},
		"is a Go program":      {os.Args[0]},
		"linked statically":    {static},
		"run `make lib`":       {"--shim", "exec.go", "true"},
		"found no libortshim":  {"--shim", static, "true"},
		"a space or a colon; ": {"--shim", emptyShim(t, "a b.so"), "true"},
	} {
		invoke(t, append([]string{"exec"}, args...)...).requireFailure(t, want)
	}
	t.Setenv("ORTSHIM_IDLE_WINDOW", "30")
	invoke(t, "exec", "--shim", static, "true").requireFailure(t, `ORTSHIM_IDLE_WINDOW: "30" is not a time`)
	t.Setenv("ORTSHIM_LIMIT", "lots")
	invoke(t, "exec", "--shim", static, "true").requireFailure(t, `ORTSHIM_LIMIT: size "lots"`)
	t.Setenv("ORTSHIM_LIMIT", "0")
	invoke(t, "exec", "--shim", static, "true").requireFailure(t, `ORTSHIM_LIMIT: a limit of "0" would refuse everything; write none`)
	t.Setenv("ORTSHIM_LIMIT", "")
	t.Setenv("ORTSHIM_IDLE_WINDOW", "")
	t.Setenv("ORTSHIM_SHARED_LIMIT", "lots")
	invoke(t, "exec", "--shim", static, "true").requireFailure(t, `ORTSHIM_SHARED_LIMIT: size "lots"`)
}

func TestMarkersOfEndedProgramsAreSwept(t *testing.T) {
	dir, ended := t.TempDir(), exec.Command("true")
	t.Setenv("TMPDIR", dir)
	require.NoError(t, ended.Run())
	stale, unrelated := filepath.Join(dir, markerPrefix+strconv.Itoa(ended.Process.Pid)+"-1"), filepath.Join(dir, markerPrefix+"notes")
	require.NoError(t, os.WriteFile(stale, nil, 0o600))
	require.NoError(t, os.WriteFile(unrelated, nil, 0o600))

	kept := []string{newMarker(), newMarker(), unrelated}
	left, err := filepath.Glob(filepath.Join(dir, "*"))
	require.NoError(t, err)
	require.ElementsMatch(t, kept, left)
}
