package ledger

import (
	"encoding/binary"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
)

func distinct() (e Entry) {
	for i := range e.words() {
		e.words()[i] = int64(i-3) << 33
	}
	return e
}

func TestAnEntryThatChangesNeedsANewFormat(t *testing.T) {
	require.Equal(t, map[string]uintptr{"ortshim1": 19 * 8, "ortshim2": 20 * 8}[format], unsafe.Sizeof(Entry{}))
	require.LessOrEqual(t, len(format)+int(unsafe.Sizeof(Entry{})), seatSize-4)
}

func TestARecordWithAnyBitChangedIsUnreadable(t *testing.T) {
	var whole record
	whole.encode(distinct())
	e, ok := whole.decode()
	require.True(t, ok)
	require.Equal(t, distinct(), e)
	for bit := range 8 * seatSize {
		damaged := whole
		damaged[bit/8] ^= 1 << (bit % 8)
		_, ok := damaged.decode()
		require.False(t, ok, "bit %d", bit)
	}
}

func FuzzDecode(f *testing.F) {
	var whole record
	whole.encode(distinct())
	f.Add(whole[:], false)
	f.Add(whole[:100], false)
	f.Add(whole[:100], true)
	f.Add([]byte("ortshim9"), true)
	f.Add([]byte{}, false)
	f.Fuzz(func(t *testing.T, bytes []byte, sealed bool) {
		var r record
		if copy(r[:], bytes); sealed { // a checksum is too hard to guess
			binary.LittleEndian.PutUint32(r[seatSize-4:], r.sum())
		}
		e, ok := r.decode()
		if sealed {
			require.Equal(t, string(r[:len(format)]) == format, ok)
		}
		if !ok {
			require.Zero(t, e)
			return
		}
		again := r
		again.encode(e)
		require.Equal(t, r, again)
	})
}
