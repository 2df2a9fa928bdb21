package service

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/tool/testenv"
	"github.com/ortshim/go-ortshim/ortshim"
	"github.com/ortshim/go-ortshim/tensor"
)

func body(texts ...string) string {
	data, _ := json.Marshal(Request{texts}) // strings always encode
	return string(data)
}

func send(handler http.Handler, method, path, body string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	handler.ServeHTTP(w, httptest.NewRequest(method, path, strings.NewReader(body)))
	return w
}

func install(t *testing.T) *ortshim.Runtime {
	rt, err := ortshim.Install(ortshim.Config{Library: testenv.Library(t), Limit: 64 << 20})
	require.NoError(t, err)
	return rt
}

// encoder serves a small model that takes a token for each byte of the first text.
func encoder(t *testing.T) Service {
	rt := install(t)
	session, err := rt.Load(testenv.Model(t, "encoder.onnx"))
	require.NoError(t, err)
	t.Cleanup(func() { session.Close() })
	return Service{Runtime: rt, Queue: 1, Timeout: time.Minute, Embed: func(ctx context.Context, texts []string) ([][]float32, error) {
		if texts[0] == "break" {
			return nil, errors.New("a private detail")
		}
		ids, err := tensor.FromSlice(make([]int64, len(texts[0])), 1, len(texts[0]))
		if err != nil {
			return nil, err
		}
		out, err := session.Run(ctx, ortshim.Inputs{"input_ids": ids})
		if err != nil {
			return nil, err
		}
		defer out.Close()
		return [][]float32{{float32(out["last_hidden_state"].Dim(1))}}, nil
	}}
}

func TestAnswers(t *testing.T) {
	handler := encoder(t).routes()
	for _, tc := range []struct {
		name, body string
		status     int
		want       string
	}{
		{"can never fit", body(strings.Repeat("a", 4000)), 413, "fewer or shorter texts"},
		{"fits afterwards", body("abc"), 200, `{"embeddings":[[3]]}`},
		{"long body", body(strings.Repeat("a", maxBody)), 413, "262144 bytes"},
		{"many texts", body(make([]string, maxTexts+1)...), 413, "128 texts"},
		{"no texts", `{"text": "a"}`, 400, "no texts"},
		{"wrong type", `{"texts": "a"}`, 400, "want a body such as"},
		{"null", `{"texts": ["a", null]}`, 400, "texts[1] is null"},
		{"Latin-1", "{\"texts\": [\"caf\xe9\"]}", 400, "not UTF-8"},
		{"two bodies", body("a") + body("b"), 400, "want a body such as"},
		{"a fault of ours", body("break"), 500, `{"error":"embedding failed"}`},
	} {
		t.Run(tc.name, func(t *testing.T) {
			w := send(handler, "POST", "/embed", tc.body)
			require.Equal(t, tc.status, w.Code, w.Body)
			require.Contains(t, w.Body.String(), tc.want)
			require.Empty(t, w.Header().Get("Retry-After"))
		})
	}
	page := send(handler, "GET", "/metrics", "").Body.String()
	require.Contains(t, page, `embed_request_duration_seconds_count{code="413"} 3`)
	require.Regexp(t, `(?m)^ortshim_.*session="encoder.onnx".* [1-9]`, page)
}

func TestFullQueueAndTimeoutAskForARetry(t *testing.T) {
	rt := install(t)
	synctest.Test(t, func(t *testing.T) {
		handler := Service{Runtime: rt, Queue: 1, Timeout: time.Second, Embed: func(ctx context.Context, _ []string) ([][]float32, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		}}.routes()
		for range 2 { // the first round must give its place back
			held := make(chan *httptest.ResponseRecorder)
			go func() { held <- send(handler, "POST", "/embed", body("first")) }()
			synctest.Wait()
			turnedAway := send(handler, "POST", "/embed", body("second"))
			for why, w := range map[string]*httptest.ResponseRecorder{"queue is full": turnedAway, "deadline": <-held} {
				require.Equal(t, http.StatusServiceUnavailable, w.Code)
				require.Equal(t, "1", w.Header().Get("Retry-After"))
				require.Contains(t, w.Body.String(), why)
			}
		}
	})
}

// A watchedListener tells when it is closed.
type watchedListener struct {
	net.Listener
	closed context.CancelFunc
}

func (l watchedListener) Close() error {
	defer l.closed()
	return l.Listener.Close()
}

func TestShutdownFinishesRequestsInProgress(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	ctx, shutDown := context.WithCancel(t.Context())
	listening, closed := context.WithCancel(t.Context())
	served := make(chan error, 1)
	s := Service{Runtime: install(t), Queue: 1, Timeout: time.Minute, Embed: func(ctx context.Context, _ []string) ([][]float32, error) {
		shutDown()
		<-listening.Done()
		return [][]float32{{float32(len(served))}}, ctx.Err()
	}}
	go func() { served <- s.Serve(ctx, watchedListener{listener, closed}) }()

	response, err := http.Post("http://"+listener.Addr().String()+"/embed", "application/json", strings.NewReader(body("a")))
	require.NoError(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.JSONEq(t, `{"embeddings": [[0]]}`, string(answer))
	require.NoError(t, <-served)
}
