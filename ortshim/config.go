package ortshim

import (
	"time"

	"github.com/ortshim/go-ortshim/internal/bytesize"
	"github.com/ortshim/go-ortshim/memoryinfo"
)

// NoLimit as [Config.Limit] ignores the process's cgroup.
const NoLimit = bytesize.None

// ParseSize reads a size as people type it, for a limit: "2GiB" and "512Mi" are
// binary, "2 gb" and "512M" decimal. A negative or ambiguous size is an error.
func ParseSize(text string) (int64, error) { return bytesize.Parse(text) }

// Config holds the settings for [Install]. The zero value suits most programs.
type Config struct {
	// Library is the path of ORT's shared library, version 1.23 or newer. If it
	// is empty, Install uses the first of:
	//
	//  1. the ORT that is already in the process;
	//  2. the path given to yalue's SetSharedLibraryPath;
	//  3. $ORTSHIM_LIBRARY;
	//  4. the build that `ortshim install` put in the user's cache.
	Library string

	// Limit is the most bytes of host memory that the pool may hold. Zero means
	// $ORTSHIM_LIMIT, such as "2GiB" or "none", or else no limit. The limit of a
	// memory cgroup holds as well, over all its processes, unless this is NoLimit.
	Limit int64
	// DeviceLimits is Limit for other kinds of memory, which by default have none.
	DeviceLimits map[memoryinfo.Info]int64
	// CUDAOptions are passed to the CUDA execution provider of later sessions, such
	// as "use_tf32": "0". Those that the pool cannot work under are refused.
	CUDAOptions map[string]string

	// IdleWindow is how long memory must go unused before it returns to the
	// system, which happens within two windows. Zero means $ORTSHIM_IDLE_WINDOW,
	// such as "30s", or else three seconds.
	IdleWindow time.Duration

	// Debug, or ORTSHIM_DEBUG=1, helps to find misuse of memory, slowly. Host
	// blocks are overwritten as they are handed out and freed, so that a read of
	// uninitialised or freed memory shows. A write past a block's end is reported
	// when it is freed. Leaks and uses after Close name the call that made the
	// tensor, whatever its size.
	Debug bool
}
