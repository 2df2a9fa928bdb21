package dtype

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBF16String(t *testing.T) { assert.Equal(t, "-1.5", NewBF16(-1.5).String()) }

func TestF16(t *testing.T)  { testHalf[F16](t, 10, 15) }
func TestBF16(t *testing.T) { testHalf[BF16](t, 7, 127) }

// testHalf checks a format against its definition. Slices of one element take
// the portable path, and long ones the vector path.
func testHalf[T Half](t *testing.T, fraction, bias int) {
	const sign = 1 << 15
	infinity := (2*bias + 1) << fraction
	value := func(bits int) float64 { // gives infinity the value that it rounds as
		exponent, mantissa := bits>>fraction, bits&(1<<fraction-1)
		if exponent > 0 {
			exponent, mantissa = exponent-1, mantissa+1<<fraction
		}
		return math.Ldexp(float64(mantissa), exponent+1-bias-fraction)
	}

	t.Run("every value widens exactly", func(t *testing.T) {
		all, got := make([]T, 1<<16), make([]float32, 1<<16)
		for i := range all {
			all[i] = T(i)
		}
		require.Equal(t, len(all), Widen(got, all))
		for i := range all {
			want := value(i &^ sign)
			if i&^sign == infinity {
				want = math.Inf(1)
			}
			right := math.Abs(float64(got[i])) == want
			if i&^sign > infinity {
				right = math.IsNaN(float64(got[i]))
			}
			var alone [1]float32
			Widen(alone[:], all[i:])
			if bits := math.Float32bits(got[i]); !right || int(bits>>16&sign) != i&sign || bits != math.Float32bits(alone[0]) {
				t.Fatalf("%#04x widens to %g, and alone to %g; want magnitude %g", i, got[i], alone[0], want)
			}
		}
	})

	t.Run("every boundary rounds to nearest even", func(t *testing.T) {
		in, want := []float32{math.MaxFloat32, float32(math.Inf(1))}, []T{T(infinity), T(infinity)}
		for i := range infinity {
			tie := float32((value(i) + value(i+1)) / 2)
			in = append(in, float32(value(i)), math.Nextafter32(tie, 0), tie, math.Nextafter32(tie, math.MaxFloat32))
			want = append(want, T(i), T(i), T(i+i&1), T(i+1))
		}
		for i := range in {
			in, want = append(in, -in[i]), append(want, want[i]|sign)
		}
		got, alone := make([]T, len(in)), make([]T, len(in))
		Narrow(got, in)
		for i := range in {
			Narrow(alone[i:i+1], in[i:])
			if got[i] != want[i] || alone[i] != want[i] {
				t.Fatalf("%g narrows to %v, and alone to %v; want %v", in[i], got[i], alone[i], want[i])
			}
		}
	})

	t.Run("a NaN stays one", func(t *testing.T) {
		for _, bits := range []uint32{0x7F800001, 0x7FC00000, 0x7FFFFFFF, 0xFF800001, 0xFFFFFFFF, 0x7FA12345} {
			got := make([]T, 17)
			Narrow(got, slices.Repeat([]float32{math.Float32frombits(bits)}, len(got)))
			assert.Greater(t, int(got[0]&^sign), infinity)
			assert.Equal(t, got[0], got[16])
		}
	})

	t.Run("the shorter slice sets the length", func(t *testing.T) {
		for i := range 50 * 50 {
			halves, floats := i/50, i%50
			n, one := min(halves, floats), T(bias<<fraction)
			narrow, wide := make([]T, 100), make([]float32, 100)
			require.Equal(t, n, Narrow(narrow[:halves], slices.Repeat([]float32{1}, floats)))
			require.Equal(t, n, Widen(wide[:floats], slices.Repeat([]T{one}, halves)))
			require.Equal(t, append(slices.Repeat([]T{one}, n), make([]T, 100-n)...), narrow)
			require.Equal(t, append(slices.Repeat([]float32{1}, n), make([]float32, 100-n)...), wide)
		}
	})

	t.Run("nothing is allocated", func(t *testing.T) {
		narrow, wide := make([]T, 100), make([]float32, 100)
		assert.Zero(t, testing.AllocsPerRun(10, func() { Narrow(narrow, wide); Widen(wide, narrow) }))
	})
}
