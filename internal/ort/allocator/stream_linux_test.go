package allocator

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/ort/capi"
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
	if !testenv.Subprocess(t) { // the thrower is replaced, and the pool stays registered
		return
	}
	lib, err := capi.Open(testenv.Library(t))
	require.NoError(t, err)
	_, err = lib.KeepEnv()
	require.NoError(t, err)
	client, err := cclient.Load(streamClient)
	require.NoError(t, err)
	lib.Thrower = client.Call("get_thrower")
	p, err := pool.New(providertest.NewDevice(t, providertest.Config{}).Provider())
	require.NoError(t, err)
	defer p.Close()

	const home, legacy, foreign = 0x1000, 0, 0x2000
	require.NoError(t, CheckNoGPU(lib))
	require.NoError(t, RegisterOnStream(lib, p, home))
	require.ErrorContains(t, CheckNoGPU(lib), "the environment's allocator for cuda:0")
	a, err := For(lib, p)
	require.NoError(t, err)
	allocator := uintptr(a.Pointer())
	require.Empty(t, client.Text("alloc_on", allocator, home))
	require.Empty(t, client.Text("alloc_on", allocator, legacy))
	require.Contains(t, client.Text("alloc_on", allocator, foreign), "a CUDA stream of its own")
	require.EqualValues(t, 2, p.Stats().Allocs)
}
