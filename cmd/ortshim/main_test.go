package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// An outcome is what a user sees of one command line.
type outcome struct {
	status         int
	stdout, stderr string
}

func invoke(t *testing.T, args ...string) outcome {
	t.Helper()
	var stdout, stderr strings.Builder
	status := execute(t.Context(), args, &stdout, &stderr)
	return outcome{status, stdout.String(), stderr.String()}
}

// requireFailure checks for an error that says want, with no usage text.
func (o outcome) requireFailure(t *testing.T, want string) {
	t.Helper()
	require.Equal(t, 1, o.status)
	require.Empty(t, o.stdout)
	require.Contains(t, o.stderr, want)
	require.NotContains(t, o.stderr, "Usage:")
}

func TestMistypedCommandLine(t *testing.T) {
	invoke(t, "instal").requireFailure(t, "Did you mean this?\n\tinstall")
	invoke(t, "install", "--form", "x").requireFailure(t, "unknown flag: --form; see `ortshim install --help`")
}
