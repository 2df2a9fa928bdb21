//go:build hardware && linux

package neuron

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/tool/testenv/cclient"
)

// The C compiler compares our declarations and numbers with AWS's headers.
func TestDeclarationsMatchHeader(t *testing.T) {
	var c strings.Builder
	c.WriteString(`#include <nrt/nrt.h>
#include <nrt/nrt_experimental.h>
#include <nrt/nrt_version.h>
#define CALL(result, name, parameters, arguments) \
	_Static_assert(__builtin_types_compatible_p(__typeof__(name), result parameters), #name);
#include "abi.h"
`)
	same := func(name string, value int) { fmt.Fprintf(&c, "_Static_assert(%s == %d, \"\");\n", name, value) }
	same("NRT_TENSOR_PLACEMENT_DEVICE", int(Device))
	same("NRT_TENSOR_PLACEMENT_HOST", int(Host))
	for status, known := range statuses {
		same(known.name, int(status))
	}
	respell := strings.NewReplacer("FLOAT8", "FP8_", "FLOAT32R", "FP32R")
	for _, typ := range Types() {
		code, _ := CodeOf(typ)
		same("NRT_DTYPE_"+respell.Replace(strings.ToUpper(typ.String())), code)
	}
	headers := cmp.Or(os.Getenv("NEURON_INCLUDE"), "/opt/aws/neuron/include")
	require.NoError(t, cclient.Compile(filepath.Join(t.TempDir(), "check.so"), c.String(), "-I.", "-isystem", headers))
}
