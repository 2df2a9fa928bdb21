package pool

import (
	"fmt"
	"go/version"
	"log/slog"
	"os"
	"runtime"
	"strings"
	"sync"

	"github.com/ortshim/go-ortshim/pool/internal/heap"
)

// A Door is the way by which C threads reach a pool's Go code. The code is the
// same behind both.
type Door string

// The doors. Setting ORTSHIM_DOOR to "ordinary" turns the direct one off.
const (
	// Direct runs the pool on the caller's stack, without the Go scheduler. It is
	// used on linux/amd64 and linux/arm64, with the Go releases that it has been
	// verified on and no sanitiser. A request that must call a device's driver
	// still takes the ordinary door.
	Direct Door = "direct"
	// Ordinary is a cgo callback. It is slow beside busy goroutines.
	Ordinary Door = "ordinary"
)

// Door returns the door that the pool uses.
func (p *Pool) Door() Door { return p.door }

func chooseDoor() (Door, error) {
	setting := os.Getenv("ORTSHIM_DOOR")
	switch Door(strings.ToLower(strings.TrimSpace(setting))) {
	case "", Direct:
		if heap.Trampoline() != 0 {
			return Direct, nil
		}
		warnOfRelease()
		return Ordinary, nil
	case Ordinary:
		return Ordinary, nil
	}
	return "", fmt.Errorf("ORTSHIM_DOOR is %q; want %q or %q", setting, Direct, Ordinary)
}

// newestRelease is the last Go release in the trampoline's build constraint.
const newestRelease = "go1.27"

func tooNew(release string) bool { return version.Compare(version.Lang(release), newestRelease) > 0 }

var warnOfRelease = sync.OnceFunc(func() {
	if runtime.GOOS == "linux" && tooNew(runtime.Version()) {
		slog.Warn("ortshim: the direct door has not been verified on this Go release, so runs will be slow beside busy goroutines; "+
			"upgrade ortshim or build with an older Go, or set ORTSHIM_DOOR=ordinary to accept this",
			"built with", runtime.Version(), "verified up to", newestRelease)
	}
})
