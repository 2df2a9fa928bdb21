package engine

import (
	"strings"

	"github.com/ortshim/go-ortshim/memoryinfo"
	"github.com/ortshim/go-ortshim/pool"
)

// Arenas divides the value of the run option that shrinks arenas, such as
// "cpu:0;gpu:0". ORT fails a run that names a device with no arena, so it must be
// given only the rest. The pools that have taken the arenas' place are to be
// shrunk after the run. A nil session is one that is not served.
func (s *Session) Arenas(list string) (rest string, pools []*pool.Pool) {
	if s == nil {
		return list, nil
	}
	var left []string
	for item := range strings.SplitSeq(list, ";") {
		named, err := memoryinfo.Parse(strings.Replace(item, "gpu", "cuda", 1))
		switch {
		case err == nil && named == memoryinfo.Host:
			pools = append(pools, Host)
		case err == nil && named == s.Device.Info():
			pools = append(pools, s.Device.Memory)
		case item != "":
			left = append(left, item)
		}
	}
	return strings.Join(left, ";"), pools
}
