package install

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const useArchive = "install a release archive with --from"

// pipCommands are the usual ways to start pip. The scripts come first, because
// `python -m` prefers a pip.py in the current folder.
var pipCommands = [][]string{
	{"pip3"},
	{"pip"},
	{"python3", "-m", "pip"},
	{"python", "-m", "pip"},
	{"py", "-m", "pip"},
}

// A wheel is one pinned file of a package.
type wheel struct{ pkg, version, tag, digest string }

// download has pip fetch the wheel into dir, and returns its path. The index,
// proxy and certificates are left to the user's pip configuration.
func (w wheel) download(ctx context.Context, dir string, progress io.Writer) (string, error) {
	// pip takes hashes only from a file.
	requirements := filepath.Join(dir, "requirements.txt")
	requirement := fmt.Sprintf("%s==%s --hash=sha256:%s\n", w.pkg, w.version, w.digest)
	if err := os.WriteFile(requirements, []byte(requirement), 0o644); err != nil {
		return "", err
	}

	pip, err := pipCommand(ctx, "download",
		"--require-hashes", "--no-deps", "--only-binary=:all:", "--disable-pip-version-check",
		"--platform="+w.tag, "--implementation=cp", "--python-version="+wheelPython,
		"--requirement="+requirements, "--dest="+dir)
	if err != nil {
		return "", err
	}
	pip.Stdout, pip.Stderr = progress, progress
	if err := pip.Run(); err != nil {
		return "", cmp.Or(ctx.Err(), fmt.Errorf(
			"pip could not download ONNX Runtime %s (%w); check the network and pip's configuration, or %s",
			w.version, err, useArchive))
	}

	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".whl") {
			return filepath.Join(dir, entry.Name()), nil
		}
	}
	return "", cmp.Or(err, fmt.Errorf("pip reported success but saved no wheel; %s", useArchive))
}

// pipCommand prepares a call of the first pip that works.
func pipCommand(ctx context.Context, args ...string) (*exec.Cmd, error) {
	command := func(pip []string, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, pip[0], slices.Concat(pip[1:], args)...)
		cmd.WaitDelay = time.Second // a cancelled pip's children may hold its output open
		return cmd
	}
	for _, pip := range pipCommands {
		if command(pip, "--version").Run() == nil {
			return command(pip, args...), nil
		}
	}
	return nil, cmp.Or(ctx.Err(), fmt.Errorf("found no working pip on PATH; install Python with pip, or %s", useArchive))
}
