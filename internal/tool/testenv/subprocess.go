package testenv

import (
	"bytes"
	"flag"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"
)

// childOf names the test that a child process was started for.
const childOf = "ORTSHIM_TEST_CHILD_OF"

// Subprocess runs the current test or subtest again, alone, in a new process
// whose environment also has env, given as "KEY=value". It reports whether the
// caller is that process:
//
//	if !testenv.Subprocess(t, "ORTSHIM_LIMIT=1GiB") {
//		return
//	}
//
// If the child fails, crashes or skips, so does the test, with its output.
func Subprocess(t *testing.T, env ...string) (inChild bool) {
	t.Helper()
	if name := os.Getenv(childOf); name == t.Name() || strings.HasPrefix(name, t.Name()+"/") {
		return true
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatalf("find the test binary: %v", err)
	}
	child := exec.CommandContext(t.Context(), self, childArgs(t)...)
	child.Dir = startDir
	child.Env = append(append(os.Environ(), env...), childOf+"="+t.Name())
	output, err := child.CombinedOutput()

	ended := func(verdict string) bool {
		return bytes.Contains(output, []byte("--- "+verdict+": "+t.Name()+" ("))
	}
	switch {
	case err != nil:
		t.Fatalf("child process: %v\n%s", err, output)
	case ended("SKIP"):
		t.Skipf("child process skipped:\n%s", output)
	case !ended("PASS"):
		t.Fatalf("child process did not finish the test:\n%s", output)
	case testing.Verbose():
		t.Logf("child process:\n%s", output)
	}
	return false
}

// childArgs returns the flags that select just t and pass on this run's settings.
func childArgs(t *testing.T) []string {
	levels := strings.Split(t.Name(), "/")
	for i, level := range levels {
		levels[i] = "^" + regexp.QuoteMeta(level) + "$"
	}
	args := []string{"-test.v", "-test.run=" + strings.Join(levels, "/")}
	for _, name := range []string{"test.short", "test.gocoverdir"} {
		args = append(args, "-"+name+"="+flag.Lookup(name).Value.String())
	}
	if deadline, ok := t.Deadline(); ok {
		// A child that hangs must time out first, to show its own stacks.
		args = append(args, "-test.timeout="+(time.Until(deadline)*9/10).String())
	}
	return args
}
