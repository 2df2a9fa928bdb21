package metrics_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/internal/tool/testenv"
	"github.com/ortshim/go-ortshim/metrics"
	"github.com/ortshim/go-ortshim/ortshim"
	"github.com/ortshim/go-ortshim/tensor"
)

const awkward = "a\"b\\c\n{d}\xff"

func install(t *testing.T) *ortshim.Runtime {
	rt, err := ortshim.Install(ortshim.Config{Library: testenv.Library(t), Limit: 1 << 30})
	require.NoError(t, err)
	return rt
}

func loadEncoder(t *testing.T, rt *ortshim.Runtime, name string) *ortshim.Session {
	s, err := rt.Load(testenv.Model(t, "encoder.onnx"), ortshim.WithName(name))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

func encode(t *testing.T, s *ortshim.Session, tokens int) {
	ids, err := tensor.CPU.Zeros(dtype.Int64, 1, tokens)
	require.NoError(t, err)
	defer ids.Close()
	out, err := s.Run(t.Context(), ortshim.Inputs{"input_ids": ids})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, out.Close()) })
}

func TestCollector(t *testing.T) {
	rt := install(t)
	loadEncoder(t, rt, awkward)
	loadEncoder(t, rt, awkward)
	collector, weights := metrics.NewCollector(rt), rt.Stats().Weights
	require.Positive(t, weights)

	require.NoError(t, testutil.CollectAndCompare(collector, strings.NewReader(fmt.Sprintf(`
# HELP ortshim_limit_bytes The limit on committed bytes, or 0 for none.
# TYPE ortshim_limit_bytes gauge
ortshim_limit_bytes{device="cpu"} 1073741824
# HELP ortshim_session_weights_bytes The part of those that is weights.
# TYPE ortshim_session_weights_bytes gauge
ortshim_session_weights_bytes{device="cpu",session="a\"b\\c\n{d}`+"\uFFFD"+`"} %d
`, weights)), "ortshim_limit_bytes", "ortshim_session_weights_bytes"))
	problems, err := testutil.CollectAndLint(collector)
	require.NoError(t, err)
	require.Empty(t, problems)
}

// scripted is a source whose sessions all have one name.
type scripted struct{ sessions []ortshim.SessionStats }

func (s *scripted) Stats() ortshim.Stats { return ortshim.Stats{Sessions: s.sessions} }

func TestCountersDoNotFallWhenANamesakeCloses(t *testing.T) {
	source, registry := &scripted{}, prometheus.NewPedanticRegistry()
	registry.MustRegister(metrics.NewCollector(source))
	scrape := promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP
	for _, step := range []struct {
		sessions       []uint64
		counter, gauge int
	}{
		{[]uint64{100, 50}, 150, 150},
		{[]uint64{50}, 150, 50},
		{[]uint64{57}, 157, 57},
	} {
		source.sessions = make([]ortshim.SessionStats, len(step.sessions))
		for i, n := range step.sessions {
			s := &source.sessions[i]
			s.Name, s.Allocs, s.InUse = "m", n, n
		}
		for name, want := range map[string]int{"allocations_total": step.counter, "in_use_bytes": step.gauge} {
			require.HTTPBodyContains(t, scrape, http.MethodGet, "/", nil, fmt.Sprintf(`%s{device="cpu",session="m"} %d`+"\n", name, want))
		}
	}
}

func TestProfileShowsSessionsAndCallSites(t *testing.T) {
	rt := install(t)
	s := loadEncoder(t, rt, awkward)
	encode(t, s, 1024)
	encode(t, s, 1)
	loadEncoder(t, rt, "idle")

	response := httptest.NewRecorder()
	metrics.ProfileHandler(rt).ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/", nil))
	p, err := profile.Parse(bytes.NewReader(response.Body.Bytes()))
	require.NoError(t, err)

	var total int64
	sizes := map[string]int64{}
	for _, sample := range p.Sample {
		total += sample.Value[0]
		what, caller := sample.Location[0].Line[0].Function.Name, sample.Location[1].Line[0].Function.Name
		sizes[what+" in "+caller[strings.LastIndex(caller, ".")+1:]] += sample.Value[0]
	}
	stats := rt.Stats()
	require.EqualValues(t, stats.InUse, total)
	require.EqualValues(t, 1024*64*4, sizes[fmt.Sprintf("tensors of %q in encode", awkward)])
	require.EqualValues(t, stats.Weights/2, sizes[`weights of "idle" in loadEncoder`])
	require.Positive(t, sizes[fmt.Sprintf("runs and small outputs of %q in loadEncoder", awkward)])
}
