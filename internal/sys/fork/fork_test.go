package fork

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/require"
)

// A second map of the same name reads the records as a child's runtime would.
func TestAMapIsInherited(t *testing.T) {
	parent, other := NewMap[int, string](t.Name()), NewMap[int, string]("other")
	for key, value := range []string{"deleted", "replaced", "a \x00 \"模型\""} {
		parent.Store(key, value)
		other.Store(key, "another map's")
	}
	parent.Delete(0)
	parent.Delete(0)
	parent.Store(1, "new")
	want := map[int]string{1: "new", 2: "a \x00 \"模型\""}
	require.Equal(t, want, maps.Collect(NewMap[int, string](t.Name()).All()))

	delete(parent.entries, 1) // so that Store leaves the old record, as if a fork had cut it short
	parent.Store(1, "newer")
	child := NewMap[int, string](t.Name())
	got, _ := child.Load(1)
	require.Equal(t, "newer", got)
	child.Delete(1)
	child.Delete(2)
	require.Empty(t, maps.Collect(NewMap[int, string](t.Name()).All()))
}
