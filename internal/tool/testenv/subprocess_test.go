package testenv_test

import (
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/tool/testenv"
)

var testsRun int

func TestSubprocessRunsOneTestAlone(t *testing.T) {
	for _, name := range []string{"a", "a+b (c)", "aa"} {
		t.Run(name, func(t *testing.T) {
			testsRun++
			if !testenv.Subprocess(t, "CASE="+name) {
				require.Empty(t, os.Getenv("CASE"))
				return
			}
			require.Equal(t, name, os.Getenv("CASE"))
			require.Equal(t, 1, testsRun)
		})
	}
}

// This test runs itself with OUTCOME set, and reads what that run reports of
// its own child.
func TestSubprocessRelaysTheOutcome(t *testing.T) {
	if outcome := os.Getenv("OUTCOME"); outcome != "" {
		if testenv.Subprocess(t) {
			map[string]func(){
				"failure":    func() { t.Error("the child's complaint") },
				"crash":      func() { panic("the child's panic") },
				"early exit": func() { syscall.Exit(0) },
				"skip":       func() { t.Skip("the child's excuse") },
			}[outcome]()
		}
		return
	}

	for outcome, want := range map[string]struct {
		output string
		fails  bool
	}{
		"failure":    {"the child's complaint", true},
		"crash":      {"the child's panic", true},
		"early exit": {"did not finish the test", true},
		"skip":       {"child process skipped", false},
	} {
		parent := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
		parent.Env = append(os.Environ(), "OUTCOME="+outcome)
		output, err := parent.CombinedOutput()
		require.Contains(t, string(output), want.output)
		require.Equal(t, want.fails, err != nil, "%s:\n%s", outcome, output)
	}
}
