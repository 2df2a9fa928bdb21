package ortshim_test

import (
	"testing"

	"github.com/ortshim/go-ortshim/internal/tool/testenv"
	"github.com/ortshim/go-ortshim/ortshim"
)

// These are for profiles. The comparisons are in bench/session.
func BenchmarkTinyModel(b *testing.B) {
	rt := must(ortshim.Install(ortshim.Config{Library: testenv.Library(b)}))
	s := must(rt.Load(testenv.Model(b, "add.onnx"), ortshim.WithThreads(1)))
	defer s.Close()
	in, out := addends(), ortshim.Outputs{"sum": zeros(2)}
	b.Run("RunInto", func(b *testing.B) {
		for ctx := b.Context(); b.Loop(); {
			must(0, s.RunInto(ctx, in, out))
		}
	})
	b.Run("Run", func(b *testing.B) {
		for ctx := b.Context(); b.Loop(); {
			must(0, must(s.Run(ctx, in)).Close())
		}
	})
}
