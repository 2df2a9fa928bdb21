package rangemap

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	_ "github.com/ortshim/go-ortshim/internal/tool/testenv/seeded"
)

func TestMapMatchesModel(t *testing.T) {
	type span struct{ base, size int }
	rapid.Check(t, func(t *rapid.T) {
		var (
			m     Map[span]
			owner [40]span // of each address
		)
		draw := func(t *rapid.T) (span, []span) {
			s := span{rapid.IntRange(0, 31).Draw(t, "base"), rapid.IntRange(1, 8).Draw(t, "size")}
			return s, owner[s.base : s.base+s.size]
		}
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) {
				if s, owners := draw(t); slices.Equal(owners, make([]span, s.size)) {
					m.Add(uintptr(s.base), uint64(s.size), s)
					copy(owners, slices.Repeat([]span{s}, s.size))
				}
			},
			"remove": func(t *rapid.T) {
				s, owners := draw(t)
				value, ok := m.Remove(uintptr(s.base), uint64(s.size))
				require.Equal(t, owners[0] == s, ok)
				if ok {
					require.Equal(t, s, value)
					clear(owners)
				}
			},
			"": func(t *rapid.T) {
				s, owners := draw(t)
				value, offset, ok := m.Find(uintptr(s.base), uint64(s.size))
				require.Equal(t, owners[0] != span{} && owners[0] == owners[s.size-1], ok)
				if ok {
					require.Equal(t, owners[0], value)
					require.EqualValues(t, s.base-value.base, offset)
				}
				_, _, ok = m.Find(uintptr(s.base), math.MaxUint64)
				require.False(t, ok)
			},
		})
	})
}
