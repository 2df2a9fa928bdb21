package main

import (
	"io"
	"net/http"
	"net/http/httptest"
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
