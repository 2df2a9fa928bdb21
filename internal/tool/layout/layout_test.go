// Package layout holds the repository's import rules, as tests. They read the
// source, so they cover every platform, build tag and nested module at once.
package layout

import (
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
)

const module = "github.com/ortshim/go-ortshim"

// layers lists folders from the top down. A package belongs to the longest
// pattern that matches it or a folder above it. It may import from lower
// layers, and from its own folder's tree.
var layers = [][]string{
	{"cmd", "examples", "python/tests", "bench", "conformance"},
	{"internal/tool/feed", "internal/tool/fakeprovider"},
	{"metrics"},
	{"ortshim", "cabi"},
	{"internal/engine"},
	{"internal/budget", "internal/device", "internal/lender"},
	{"internal/ort"},
	{"tensor"},
	{"pool"},
	{"provider/*"},
	{"provider"},
	{"memoryinfo", "dtype", "python", "internal/*", "internal/sys/*", "internal/tool/*"}, // the leaves, which may also import each other
}

// pureGo lists the folders that need no C compiler, even through an import.
var pureGo = []string{"memoryinfo", "dtype", "internal/tlsf", "internal/strided"}

func TestRepositoryKeepsTheRules(t *testing.T) {
	for _, fault := range faults(t, os.DirFS("../../..")) {
		t.Error(fault)
	}
}

func TestRulesCatchWhatTheyShould(t *testing.T) {
	for name, tc := range map[string]struct{ file, imports, want string }{
		"downward":            {"pool/a.go", "provider/host", ""},
		"within a tree":       {"pool/internal/heap/a.go", "pool/internal/page", ""},
		"between leaves":      {"internal/tool/testenv/a.go", "internal/sys/ortlib", ""},
		"upward in a test":    {"pool/a_test.go", "ortshim", ""},
		"embedded Python":     {"cabi/a.go", "python", ""},
		"Python's tests":      {"python/tests/a.go", "ortshim", ""},
		"upward from Python":  {"python/a.go", "pool", "imports must point down"},
		"upward":              {"pool/internal/heap/a.go", "tensor", "imports must point down"},
		"contract to device":  {"provider/a.go", "provider/host", "imports must point down"},
		"device to device":    {"provider/cuda/a.go", "provider/host", "imports must point down"},
		"leaf to ort":         {"internal/sys/vm/a.go", "internal/ort/capi/table", "imports must point down"},
		"unlisted folder":     {"util/a.go", "dtype", "is in no layer"},
		"cgo through imports": {"internal/tlsf/a.go", "internal/usesc", "must be pure Go"},
	} {
		t.Run(name, func(t *testing.T) {
			got := faults(t, fstest.MapFS{
				tc.file:               {Data: fmt.Appendf(nil, "package a; import %q", module+"/"+tc.imports)},
				"internal/usesc/c.go": {Data: []byte(`package usesc; import "C"`)},
			})
			if tc.want == "" {
				require.Empty(t, got)
			} else {
				require.Len(t, got, 1)
				require.Contains(t, got[0], tc.want)
			}
		})
	}
}

// faults describes each breach of the rules in a source tree.
func faults(t *testing.T, root fs.FS) (found []string) {
	t.Helper()
	edges := readImports(t, root)
	for _, e := range edges {
		from, fromTree := place(e.from())
		to, toTree := place(e.to)
		usable := min(from+1, len(layers)-1) // the highest layer open to the file
		switch {
		case from < 0:
			found = append(found, e.file+" is in no layer; add its folder to layers in internal/tool/layout")
		case slices.Contains(pureGo, fromTree) && usesCgo(edges, e.to):
			found = append(found, fmt.Sprintf("%s must be pure Go, but importing %s brings in cgo", e.file, e.to))
		case e.to != "C" && toTree != fromTree && to < usable:
			found = append(found, fmt.Sprintf(
				"%s imports %s, but imports must point down: %s may use only %v; move the shared code down, or pass it in as an interface",
				e.file, e.to, fromTree, slices.Concat(layers[usable:]...)))
		}
	}
	return found
}

// place returns a package's index in layers, or -1, and the folder that matched.
func place(pkg string) (layer int, tree string) {
	for tree = pkg; tree != "."; tree = path.Dir(tree) {
		for layer, patterns := range layers {
			if slices.Contains(patterns, tree) || slices.Contains(patterns, path.Dir(tree)+"/*") {
				return layer, tree
			}
		}
	}
	return -1, ""
}

func usesCgo(edges []edge, pkg string) bool {
	return pkg == "C" || slices.ContainsFunc(edges, func(e edge) bool { return e.from() == pkg && usesCgo(edges, e.to) })
}

// An edge is one file's import of "C" or of a folder in the repository.
type edge struct{ file, to string }

func (e edge) from() string { return path.Dir(e.file) }

// readImports skips tests, build outputs and folders that the go command ignores.
func readImports(t *testing.T, root fs.FS) (edges []edge) {
	t.Helper()
	require.NoError(t, fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && (name == "build" || entry.Name() == "testdata" || strings.ContainsAny(entry.Name()[:1], "._")):
			return fs.SkipDir
		case entry.IsDir() || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		source, err := fs.ReadFile(root, name)
		require.NoError(t, err)
		file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ImportsOnly)
		require.NoError(t, err)
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			if to, ours := strings.CutPrefix(imported, module+"/"); ours || to == "C" {
				edges = append(edges, edge{name, to})
			}
		}
		return nil
	}))
	require.NotEmpty(t, edges, "the rules would hold of nothing")
	return edges
}
