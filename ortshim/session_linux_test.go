package ortshim_test

import (
	"fmt"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/tool/testenv"
)

func TestClosingASessionReturnsItsWeightsInTheCHeap(t *testing.T) {
	if !testenv.Subprocess(t) {
		return
	}
	// Each weight is too small for malloc to give it a mapping of its own.
	const weights, weightSize = 500, 64 << 10
	const floats16384 = "\x08\x80\x80\x01" + "\x10\x01"
	graph := []string{graphInput("t0"), graphOutput(fmt.Sprint("t", weights))}
	for i := range weights {
		w, data := fmt.Sprint("w", i), strings.Repeat(fmt.Sprintf("%04d", i), weightSize/4)
		graph = append(graph, message(5, floats16384, message(8, w), message(9, data)),
			message(1, message(1, fmt.Sprint("t", i)), message(1, w), message(2, fmt.Sprint("t", i+1)), message(4, "Add")))
	}
	s := loadGraph(t, graph...)
	resident := func() uint64 {
		debug.FreeOSMemory()
		return must(must(procfs.Self()).NewStatus()).RssAnon
	}
	loaded := resident()
	require.NoError(t, s.Close())
	require.Eventually(t, func() bool { return resident() < loaded-weights*weightSize/2 }, time.Minute, 10*time.Millisecond)
}
