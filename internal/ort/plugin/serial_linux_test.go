package plugin

import (
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/internal/onnx"
	"github.com/ortshim/go-ortshim/internal/ort/capi"
	"github.com/ortshim/go-ortshim/internal/ort/scope"
	"github.com/ortshim/go-ortshim/internal/tool/testenv"
	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/provider/providertest"
)

func TestASerialProviderStartsEachRunAlone(t *testing.T) {
	if !testenv.Subprocess(t) { // ORT never forgets a provider
		return
	}
	lib, err := capi.Open(testenv.Library(t))
	require.NoError(t, err)
	p, err := pool.New(providertest.NewDevice(t, providertest.Config{}).Provider())
	require.NoError(t, err)
	defer p.Close()
	var inside, overlaps atomic.Int32
	serial, err := RegisterSerial(lib, p, func() error {
		if inside.Add(1) > 1 {
			overlaps.Add(1)
		}
		defer inside.Add(-1)
		time.Sleep(time.Millisecond)
		return errors.New("turned away")
	})
	require.NoError(t, err)
	model := onnx.Graph{
		Name:    "constant",
		Nodes:   []onnx.Node{{Operator: "Constant", Outputs: []string{"y"}, Attributes: map[string]any{"value_int": 1}}},
		Outputs: []onnx.Value{{Name: "y", Type: dtype.Int64}},
	}
	options, err := lib.NewOptions(nil)
	require.NoError(t, err)
	defer options.Release()
	require.NoError(t, serial.Append(options, p.Provider().Info()))
	s, err := options.NewSession(capi.Model{Bytes: model.Model()})
	require.NoError(t, err)
	defer s.Release()

	var all sync.WaitGroup
	for range 8 {
		call, err := s.NewCall()
		require.NoError(t, err)
		defer call.Release()
		call.AddOutput(0, nil)
		all.Go(func() {
			for range 10 {
				assert.ErrorContains(t, call.Run(scope.Scope{}), "turned away")
			}
		})
	}
	all.Wait()
	if !strings.HasPrefix(lib.Version, "1.23.") {
		require.Zero(t, overlaps.Load())
	}
}
