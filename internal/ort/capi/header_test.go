package capi

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/tool/testenv/cclient"
)

// The C compiler compares our declarations with ORT's real header.
func TestDeclarationsMatchHeader(t *testing.T) {
	files, err := filepath.Glob("abi_*.h")
	require.NoError(t, err)
	var ours string
	for _, file := range append(files, "slot.h") {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		ours += string(text)
	}
	require.Len(t, slotPattern.FindAllString(ours, -1), strings.Count(ours, "\nSLOT("), "a slot is laid out oddly")
	compare := func(declarations string) error {
		return cclient.Compile(filepath.Join(t.TempDir(), "check.so"), comparison(declarations))
	}
	require.NoError(t, compare(ours))

	for name, edit := range map[string][2]string{
		"slot index":     {"SLOT(176,", "SLOT(177,"},
		"hooked slot":    {"SLOT(373,", "SLOT(374,"},
		"table length":   {"ORTSHIM_SLOTS = 390", "ORTSHIM_SLOTS = 391"},
		"slot signature": {"int32_t id,", "int64_t id,"},
		"enum value":     {"HOST_ACCESSIBLE = 5", "HOST_ACCESSIBLE = 1"},
		"field offset":   {"uint32_t version;", "uint32_t version; void *Extra;"},
		"field type":     {"*self, void *p)", "*self, int p)"},
	} {
		require.Error(t, compare(strings.ReplaceAll(ours, edit[0], edit[1])), "a wrong %s must be caught", name)
	}
}

// lastOfOurAPI is the last slot in API 23. Later headers only add to the table.
const lastOfOurAPI = "CreateExternalInitializerInfo"

var (
	slotPattern   = regexp.MustCompile(`(?ms)^SLOT\(.*?\)\)$`)
	lengthPattern = regexp.MustCompile(`ORTSHIM_SLOTS = (\d+)`)
	enumPattern   = regexp.MustCompile(`(?s)typedef enum \{(.*?)\} (\w+);`)
	structPattern = regexp.MustCompile(`(?s)typedef struct (\w+) \{(.*?)\} \w+;`)
	fieldPattern  = regexp.MustCompile(`(?:\(\*(\w+)\)\(.*\)|(\w+));(?: *// since API (\d+))?`)
)

// comparison returns C that compiles only if the declarations are right.
func comparison(declarations string) string {
	var c strings.Builder
	c.WriteString(`#include "onnxruntime_c_api.h"
#include <stddef.h>
#define SAME(a, b) __builtin_types_compatible_p(__typeof__(a), __typeof__(b))
#define SLOT(index, result, name, parameters, arguments) _Static_assert( \
	offsetof(OrtApi, name) == index * sizeof(void *) && SAME(((OrtApi *)0)->name, result(*) parameters), #name);
` + strings.Join(slotPattern.FindAllString(declarations, -1), "\n") + "\n")

	for _, length := range lengthPattern.FindAllStringSubmatch(declarations, -1) {
		fmt.Fprintf(&c, "_Static_assert(offsetof(OrtApi, %s) / sizeof(void *) + 1 == %s, \"\");\n", lastOfOurAPI, length[1])
	}
	for _, enum := range enumPattern.FindAllStringSubmatch(declarations, -1) {
		fmt.Fprintf(&c, "_Static_assert(sizeof(%s) == sizeof(int), \"\");\n", enum[2])
		for constant := range strings.SplitSeq(strings.TrimRight(enum[1], ",\n "), ",") {
			fmt.Fprintf(&c, "_Static_assert(%s, \"\");\n", strings.Replace(constant, "=", "==", 1))
		}
	}
	for _, s := range structPattern.FindAllStringSubmatch(declarations, -1) {
		fmt.Fprintf(&c, "struct Our%s {%s};\n", s[1], s[2])
		for _, field := range fieldPattern.FindAllStringSubmatch(s[2], -1) {
			fmt.Fprintf(&c, `#if ORT_API_VERSION >= %[3]s + 0
_Static_assert(offsetof(%[1]s, %[2]s) == offsetof(struct Our%[1]s, %[2]s) &&
	SAME(((%[1]s *)0)->%[2]s, ((struct Our%[1]s *)0)->%[2]s), "%[2]s");
#endif
`, s[1], field[1]+field[2], field[3])
		}
	}
	return c.String()
}
