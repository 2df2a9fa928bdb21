package hub_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/tool/hub"
	"github.com/ortshim/go-ortshim/internal/tool/testenv"
)

func TestFetch(t *testing.T) {
	testenv.EmptyCache(t)
	requests := 0
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/owner/model/resolve/main/onnx/a.onnx" {
			http.NotFound(w, r)
			return
		}
		if requests++; requests == 1 {
			w.Header().Set("Content-Length", "100") // and then the connection drops
		}
		_, _ = io.WriteString(w, "weights")
	}))
	defer server.Close()
	t.Setenv("HF_ENDPOINT", server.URL)

	_, err := hub.Fetch(t.Context(), "owner/model", "onnx/a.onnx")
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	for range 2 {
		path, err := hub.Fetch(t.Context(), "owner/model", "onnx/a.onnx")
		require.NoError(t, err)
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		require.Equal(t, "weights", string(content))
	}
	require.Equal(t, 2, requests, "the whole file is cached, and the cut one was not")

	_, err = hub.Fetch(t.Context(), "owner/other", "a.onnx")
	require.ErrorContains(t, err, "404")
	_, err = hub.Fetch(t.Context(), "../..", "a.onnx")
	require.ErrorContains(t, err, "owner/model")
}
