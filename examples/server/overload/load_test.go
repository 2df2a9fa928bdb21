package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestDriveJudgesEveryAnswer(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body)
		w.WriteHeader(map[string]int{"ok": 200, "large": 413, "fault": 500}[string(request)])
		_, _ = w.Write(request)
	}))
	defer server.Close()
	ok, large, fault := []byte("ok"), []byte("large"), []byte("fault")
	r, err := drive(server.URL, []exchange{{ok, ok}, {ok, large}, {large, large}, {fault, fault}})
	require.NoError(t, err)
	require.Equal(t, []int{1, 1, 2}, []int{r.right, r.refused, r.wrong})
}

func TestPercentileIsTheNearestRank(t *testing.T) {
	var r result
	for i := range time.Duration(192) {
		r.latencies = append(r.latencies, i+1)
	}
	require.EqualValues(t, 96, r.percentile(50))
	require.EqualValues(t, 191, r.percentile(99))
}

func TestParseSetups(t *testing.T) {
	setups, err := parseSetups("", []string{"stock", "1MiB/2"})
	require.NoError(t, err)
	require.Equal(t, []setup{{name: "stock"}, {name: "1MiB/2", limit: 1 << 20, workers: 2}}, setups)
}

func FuzzParseSetups(f *testing.F) {
	for _, name := range []string{"stock/4", "256MiB", "0", "stock/0", "stock/", "/", "-1MiB"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		setups, err := parseSetups("", []string{name})
		if err != nil {
			require.ErrorContains(t, err, strconv.Quote(name))
			return
		}
		require.Equal(t, strings.HasPrefix(name, "stock"), setups[0].limit <= 0)
		require.Equal(t, strings.Contains(name, "/"), setups[0].workers > 0)
	})
}
