//go:build models

package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/tool/testenv"
)

func TestFindsByMeaning(t *testing.T) {
	testenv.Library(t)
	for query, want := range map[string]string{
		"my card was charged twice": "2: Duplicate payments",
		"coffee in Switzerland":     "4: Our café in Zürich",
	} {
		var out strings.Builder
		require.NoError(t, search(t.Context(), &out, "", query, "testdata/help.txt", 100))
		require.Regexp(t, `^0\.\d\d  `+want, out.String())
		require.Equal(t, 8, strings.Count(out.String(), "\n"))
	}
}
