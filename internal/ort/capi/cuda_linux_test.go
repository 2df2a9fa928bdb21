package capi

import (
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/dtype"
	"github.com/ortshim/go-ortshim/internal/onnx"
	"github.com/ortshim/go-ortshim/internal/tool/testenv"
	"github.com/ortshim/go-ortshim/internal/tool/testenv/cclient"
	"github.com/ortshim/go-ortshim/pool"
	"github.com/ortshim/go-ortshim/provider/providertest"
)

// Only a provider with streams makes an OrtSyncStream, so this one is forged: it
// holds the handle in every word. C cannot catch an exception, so the client
// brings a thrower of its own.
const streamClient = `
#include <setjmp.h>
#include <stdio.h>
#include "onnxruntime_c_api.h"

static jmp_buf caught;
static char message[512];
static void thrower(const char *text) { snprintf(message, sizeof message, "%s", text); longjmp(caught, 1); }
void *get_thrower(void) { return thrower; }

const char *alloc_on(OrtAllocator *allocator, void *handle) {
  void *stream[16];
  for (int i = 0; i < 16; i++) stream[i] = handle;
  if (setjmp(caught)) return message;
  allocator->Free(allocator, allocator->AllocOnStream(allocator, 100, (OrtSyncStream *)stream));
  return NULL;
}`

func TestAPoolIsConfinedToItsStream(t *testing.T) {
	if !testenv.Subprocess(t) { // the thrower is replaced, and the pool stays shared
		return
	}
	lib, err := Open(testenv.Library(t))
	require.NoError(t, err)
	client, err := cclient.Load(streamClient)
	require.NoError(t, err)
	lib.throw = client.Call("get_thrower")
	p, err := pool.New(providertest.NewDevice(t, providertest.Config{}).Provider())
	require.NoError(t, err)
	defer p.Close()

	const home, legacy, foreign = 0x1000, 0, 0x2000
	require.NoError(t, lib.ShareOnStream(p, home))
	allocator := uintptr(unsafe.Pointer(lib.allocators[p]))
	require.Empty(t, client.Text("alloc_on", allocator, home))
	require.Empty(t, client.Text("alloc_on", allocator, legacy))
	require.Contains(t, client.Text("alloc_on", allocator, foreign), "a CUDA stream of its own")
	require.EqualValues(t, 2, p.Stats().Allocs)
}

func TestAnUsherStartsEachRunAlone(t *testing.T) {
	if !testenv.Subprocess(t) { // ORT never forgets a provider
		return
	}
	lib, err := Open(testenv.Library(t))
	require.NoError(t, err)
	p, err := pool.New(providertest.NewDevice(t, providertest.Config{}).Provider())
	require.NoError(t, err)
	defer p.Close()
	var inside, overlaps atomic.Int32
	usher, err := lib.NewUsher(p, func() error {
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
	s, err := lib.NewSession(Model{Bytes: model.Model()}, SessionConfig{
		Finish: func(options unsafe.Pointer) error { return usher.Append(options, p.Provider().Info()) },
	})
	require.NoError(t, err)
	defer s.Release()

	var all sync.WaitGroup
	for range 8 {
		call, err := s.NewCall(Scope{})
		require.NoError(t, err)
		defer call.Release()
		call.AddOutput(0, nil)
		all.Go(func() {
			for range 10 {
				assert.ErrorContains(t, call.Run(), "turned away")
			}
		})
	}
	all.Wait()
	if !strings.HasPrefix(lib.Version, "1.23.") {
		require.Zero(t, overlaps.Load())
	}
}
