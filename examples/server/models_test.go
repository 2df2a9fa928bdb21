//go:build models && unix

package main

import (
	"bufio"
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/examples/models/minilm"
	"github.com/ortshim/go-ortshim/examples/server/internal/service"
	"github.com/ortshim/go-ortshim/internal/tool/testenv"
)

// TestMain lets the test binary stand in for the command.
func TestMain(m *testing.M) {
	if os.Getenv("BE_THE_SERVER") != "" {
		main()
		return
	}
	m.Run()
}

func TestRefusesWhatCannotFitAndStaysUp(t *testing.T) {
	testenv.Library(t)
	t.Setenv("BE_THE_SERVER", "1")
	server := exec.CommandContext(t.Context(), os.Args[0], "-listen", "127.0.0.1:0", "-limit", "256MiB")
	stderr, err := server.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, server.Start())
	var address string
	for lines := bufio.NewScanner(stderr); address == "" && lines.Scan(); {
		t.Log(lines.Text())
		_, address, _ = strings.Cut(lines.Text(), "listening address=")
	}
	require.NotEmpty(t, address)

	embed := func(status int, texts ...string) (answer service.Response) {
		body, err := json.Marshal(service.Request{Texts: texts})
		require.NoError(t, err)
		response, err := http.Post("http://"+address+"/embed", "application/json", strings.NewReader(string(body)))
		require.NoError(t, err)
		defer response.Body.Close()
		require.NoError(t, json.NewDecoder(response.Body).Decode(&answer))
		require.Equal(t, status, response.StatusCode, answer.Error)
		return answer
	}
	require.Contains(t, embed(413, slices.Repeat([]string{strings.Repeat("word ", 254)}, 64)...).Error, "256 MiB")
	v := embed(200, "a cat", "a kitten", "interest rates").Embeddings
	require.Greater(t, minilm.Dot(v[0], v[1]), minilm.Dot(v[0], v[2])+0.3)

	require.NoError(t, server.Process.Signal(syscall.SIGTERM))
	require.NoError(t, server.Wait())
}
