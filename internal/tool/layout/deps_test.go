package layout

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The layers cannot say this, since they know nothing of other modules and count
// the tools among the leaves.
func TestWaysInLinkOnlyWhatTheyNeed(t *testing.T) {
	for pkg, banned := range map[string][]string{
		"ortshim": {"protobuf", module + "/internal/tool"},
		"cabi":    {"yalue", module + "/ortshim"},
	} {
		t.Run(pkg, func(t *testing.T) {
			output, err := exec.CommandContext(t.Context(), "go", "list", "-deps", module+"/"+pkg).CombinedOutput()
			require.NoError(t, err, "%s", output)
			linked := strings.Fields(string(output))
			require.Contains(t, linked, module+"/internal/engine")
			for _, name := range linked {
				for _, part := range banned {
					assert.NotContains(t, name, part, "%s must not link it", pkg)
				}
			}
		})
	}
}
