package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/tool/testenv"
	"github.com/ortshim/go-ortshim/ortshim"
)

// A judge that excused every failure would report none.
func TestOnlyORTsOwnFaultsAreCountedApart(t *testing.T) {
	rt, err := ortshim.Install(ortshim.Config{Library: testenv.Library(t), Debug: true})
	require.NoError(t, err)
	add, err := os.ReadFile(testenv.Model(t, "add.onnx"))
	require.NoError(t, err)
	number := func(high ...byte) *value {
		return &value{Type: "float32", Shape: []int{1}, Data: append([]byte{0, 0}, high...)}
	}
	one, two := number(0x80, 0x3f), number(0, 0x40)
	in, right, wrong := values{"x": one, "y": one}, values{"sum": two}, values{"sum": one}

	for name, tc := range map[string]struct {
		testCase
		want verdict
	}{
		"right":                    {testCase{Model: add, Inputs: in, Expected: right}, passed},
		"within tolerance":         {testCase{Model: add, Inputs: in, Expected: wrong, Rtol: 1}, passed},
		"wrong here alone":         {testCase{Model: add, Inputs: in, Expected: wrong, Stock: wrong}, failed},
		"wrong in Python too":      {testCase{Model: add, Inputs: in, Expected: wrong, Stock: right}, differs},
		"refused by ortshim":       {testCase{Model: add, Inputs: values{"x": one}, Expected: right}, failed},
		"unloadable here alone":    {testCase{Model: add[:40], Expected: right, Stock: right}, failed},
		"unloadable in Python too": {testCase{Model: add[:40], Expected: right}, unloadable},
	} {
		got, err := judge(rt, &tc.testCase)
		assert.Equal(t, tc.want, got, "%s: %v", name, err)
	}
}
