package vm

import (
	"fmt"
	"math"
	"os"

	"golang.org/x/sys/unix"
)

// Accounting returns the limits now in force.
func Accounting() Limits {
	const strictOvercommit = 2
	limits := Limits{Addresses: rlimit(unix.RLIMIT_AS)}
	// A move leaves its source writable, and so still charged wherever writable
	// mappings are rationed.
	if sysctl("overcommit_memory", 0) != strictOvercommit && rlimit(unix.RLIMIT_DATA) == math.MaxUint64 {
		limits.MovablePages = sysctl("max_map_count", 65530) / 4
	}
	return limits
}

func rlimit(resource int) uint64 {
	limit := unix.Rlimit{Cur: math.MaxUint64}
	_ = unix.Getrlimit(resource, &limit)
	return limit.Cur
}

// sysctl reads a vm setting, or gives the kernel's default where /proc is
// hidden.
func sysctl(name string, value uint64) uint64 {
	text, _ := os.ReadFile("/proc/sys/vm/" + name)
	_, _ = fmt.Sscan(string(text), &value)
	return value
}

// Anonymous returns how many bytes of a process are resident and in no file, or zero
// if it cannot tell.
func Anonymous(pid int) int64 {
	var size, resident, shared int64
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	_, _ = fmt.Sscan(string(text), &size, &resident, &shared)
	return (resident - shared) * int64(os.Getpagesize())
}
