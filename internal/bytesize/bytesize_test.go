package bytesize_test

import (
	"math"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ortshim/go-ortshim/internal/bytesize"
)

var accepted = map[string]int64{
	"0":                   0,
	"1048576":             1 << 20,
	"2e9":                 2e9,
	"1.5E+09":             1.5e9,
	"2e":                  2e18,
	"010":                 10,
	"100 B":               100,
	"2GiB":                2 << 30,
	"2Gi":                 2 << 30,
	"2 gb":                2e9,
	"512M":                512e6,
	"1.5 GiB":             3 << 29,
	".5kib":               512,
	"4.35 MB":             4_350_000, // one less in floating point
	"0.1 KiB":             102,
	" \t64 MiB\r\n":       64 << 20,
	"9223372036854775807": math.MaxInt64,
}

var rejected = map[string]string{
	"":                    "not a number",
	"GiB":                 "not a number",
	"1e9 MB":              "not a number",
	"1e-3":                "not a number",
	"1e99":                "not a number",
	"9.3e18":              "too large",
	"0x10":                "not a number",
	"1.2.3 MB":            "not a number",
	"1 000":               "not a number",
	"-1":                  "negative",
	" -2GiB":              "negative",
	"1,5 GB":              "ambiguous",
	"1,024":               "ambiguous",
	"1.5":                 "fraction of a byte",
	"1.024 b":             "fraction of a byte",
	"2 gigs":              `unknown unit "gigs"`,
	"8 EiB":               "too large",
	"1 iB":                `unknown unit "iB"`,
	"1.":                  "not a number",
	"9.3 EB":              "too large",
	"9223372036854775808": "too large",
}

func TestParse(t *testing.T) {
	for text, want := range accepted {
		got, err := bytesize.Parse(text)
		require.NoError(t, err)
		assert.Equal(t, want, got, "%q", text)
	}
}

func TestParseSaysWhyNot(t *testing.T) {
	for text, why := range rejected {
		_, err := bytesize.Parse(text)
		assert.ErrorContains(t, err, why, "%q", text)
	}
}

func TestParseLimit(t *testing.T) {
	for text, want := range map[string]int64{"None": bytesize.None, "1Ki": 1024} {
		got, err := bytesize.ParseLimit(text)
		require.NoError(t, err)
		assert.Equal(t, want, got, "%q", text)
	}
	for _, text := range []string{"0", "0 MiB", "0e3"} {
		_, err := bytesize.ParseLimit(text)
		assert.ErrorContains(t, err, "write none for no limit", "%q", text)
	}
}

func TestFormat(t *testing.T) {
	for bytes, want := range map[uint64]string{
		0:              "0 B",
		64:             "64 B",
		1023:           "1023 B",
		1024:           "1.00 KiB",
		10239:          "10.0 KiB",
		64 << 20:       "64.0 MiB",
		512 << 20:      "512 MiB",
		3 << 29:        "1.50 GiB",
		math.MaxUint64: "16.0 EiB",
	} {
		assert.Equal(t, want, bytesize.Format(bytes))
	}
}

func FuzzParse(f *testing.F) {
	for text := range accepted {
		f.Add(text)
	}
	for text := range rejected {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		bytes, err := bytesize.Parse(text)
		if err != nil {
			require.ErrorContains(t, err, strconv.Quote(text))
			return
		}
		require.GreaterOrEqual(t, bytes, int64(0))

		bytes /= 2 // rounding up must not reach 8 EiB
		again, err := bytesize.Parse(bytesize.Format(uint64(bytes)))
		require.NoError(t, err)
		require.InDelta(t, bytes, again, float64(bytes)/100)
	})
}
