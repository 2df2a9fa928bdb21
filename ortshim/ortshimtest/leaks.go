// Package ortshimtest helps to test programs that use ortshim.
package ortshimtest

import (
	"slices"
	"testing"

	"github.com/ortshim/go-ortshim/internal/bytesize"
	"github.com/ortshim/go-ortshim/internal/track"
	"github.com/ortshim/go-ortshim/pool"
)

// CheckLeaks fails the test if, when it ends, it has left a tensor, buffer,
// session or guard open, and names the line that made each. It also notices host
// memory that another binding's sessions and outputs still hold.
//
// Call it first in the test. It sees the whole process, so it does not suit
// parallel tests.
func CheckLeaks(t testing.TB) {
	t.Helper()
	host, err := pool.Host()
	if err != nil {
		t.Fatal(err)
	}
	track.Everyone.Add(1)
	old, inUse := track.List(), host.Stats().InUse

	t.Cleanup(func() {
		t.Helper()
		track.Everyone.Add(-1)
		leaks := slices.DeleteFunc(track.List(), func(r *track.Record) bool {
			return len(old) > 0 && r.Serial <= old[len(old)-1].Serial
		})
		for _, r := range leaks {
			if r.IsSession {
				t.Errorf("ortshim: session %q, made at %s, was not closed", r.Session, r.Site())
			} else {
				t.Errorf("ortshim: tensor %q (%s on %s), made at %s, was not closed", r.Name, bytesize.Format(uint64(r.Size)), r.Device, r.Site())
			}
		}
		if now := host.Stats().InUse; len(leaks) == 0 && now > inUse {
			t.Errorf("ortshim: %s more host memory is in use than before; destroy the other binding's sessions and outputs", bytesize.Format(now-inUse))
		}
	})
}
