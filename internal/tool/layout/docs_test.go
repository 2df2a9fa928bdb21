package layout

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	codeBlock = regexp.MustCompile("(?s)```(go|c|python)\n(.*?)```")
	link      = regexp.MustCompile(`\]\(([^):#]*)(#[^)]*)?\)`)
	heading   = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInSlug = regexp.MustCompile(`[^\w -]`)
)

// squeeze makes code comparable whatever its indentation.
func squeeze(code string) string { return strings.Join(strings.Fields(code), " ") }

// The docs quote code that tests compile or run, and link to what exists.
func TestDocsMatchTheRepository(t *testing.T) {
	repo, sources := os.DirFS("../../.."), map[string]string{}
	language := map[string]string{".go": "go", ".c": "c", ".py": "python"}
	read := func(name string) string {
		text, err := fs.ReadFile(repo, name)
		require.NoError(t, err)
		return string(text)
	}
	require.NoError(t, fs.WalkDir(repo, ".", func(name string, entry fs.DirEntry, err error) error {
		if (name == "build" || name == ".git") && entry.IsDir() {
			return fs.SkipDir
		}
		if language := language[path.Ext(name)]; language != "" {
			sources[language] += squeeze(read(name))
		}
		return err
	}))

	pages, err := fs.Glob(repo, "docs/*.md")
	require.NoError(t, err)
	for _, page := range append(pages, "README.md") {
		text := read(page)
		for _, block := range codeBlock.FindAllStringSubmatch(text, -1) {
			for part := range strings.SplitSeq(block[2], "// ...") {
				found := strings.Contains(sources[block[1]], squeeze(part))
				assert.True(t, found, "%s shows code that is in no source file; copy it from an example:\n%s", page, part)
			}
		}
		for _, l := range link.FindAllStringSubmatch(codeBlock.ReplaceAllString(text, ""), -1) {
			target := page
			if l[1] != "" {
				target = path.Join(path.Dir(page), l[1])
			}
			if _, err := fs.Stat(repo, target); assert.NoError(t, err, page) && l[2] != "" {
				assert.Contains(t, anchors(read(target)), l[2], "%s links to a missing heading of %s", page, target)
			}
		}
	}
}

func anchors(page string) (all []string) {
	for _, h := range heading.FindAllStringSubmatch(page, -1) {
		all = append(all, "#"+strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-"))
	}
	return all
}
