package engine

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/ortshim/go-ortshim/internal/bytesize"
	"github.com/ortshim/go-ortshim/internal/sys/fork"
)

// These environment variables give a process and all its descendants one limit.
const (
	SharedLimitVariable = "ORTSHIM_SHARED_LIMIT"
	// TreeVariable names those processes. `ortshim exec` sets it, so that one stays among
	// them when its parent has ended.
	TreeVariable = "ORTSHIM_SHARED_TREE"
)

// A tree is the processes under a shared limit, if Limit is not zero.
type tree struct {
	Name  string
	Limit int64
}

// savedTree keeps a forked child in its parent's tree.
var savedTree = fork.NewMap[struct{}, tree]("tree")

func sharedLimit() (int64, error) {
	text := strings.TrimSpace(os.Getenv(SharedLimitVariable))
	limit, err := bytesize.ParseLimit(cmp.Or(text, "none"))
	if err != nil {
		return 0, fmt.Errorf("%s: %w", SharedLimitVariable, err)
	}
	return limit % bytesize.None, nil
}

func currentTree() tree {
	limit, _ := sharedLimit() // Config.Resolved has checked it
	t, _ := savedTree.Load(struct{}{})
	if t.Limit = limit; limit != 0 && t.Name == "" {
		t.Name = treeName()
	}
	savedTree.Store(struct{}{}, t)
	return t
}

// treeName names the tree after its root: the oldest ancestor that was started with the
// same setting, in an unbroken line.
func treeName() string {
	if given := os.Getenv(TreeVariable); given != "" {
		return hex.EncodeToString([]byte(given[:min(len(given), 64)])) // it is part of a path
	}
	setting := []byte(SharedLimitVariable + "=" + os.Getenv(SharedLimitVariable))
	for pid := os.Getpid(); ; {
		parent, started := origin(pid)
		environment, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", parent))
		if !slices.ContainsFunc(bytes.Split(environment, []byte{0}), func(entry []byte) bool { return bytes.Equal(entry, setting) }) {
			return fmt.Sprintf("%d-%d", pid, started)
		}
		pid = parent
	}
}

// origin returns a process's parent and when it started, or zeros.
func origin(pid int) (parent int, started uint64) {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	// The fields follow the program's name, which may hold anything.
	if fields := strings.Fields(string(text[bytes.LastIndexByte(text, ')')+1:])); len(fields) > 19 {
		_, _ = fmt.Sscan(fields[1]+" "+fields[19], &parent, &started)
	}
	return parent, started
}
