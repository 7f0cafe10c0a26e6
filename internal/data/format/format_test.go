package format_test

import (
	"encoding/binary"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/spdrmlr/spdrmlr/internal/data/format"
)

func TestHeaderTextIsUTF8OrWindows1252(t *testing.T) {
	assert.Equal(t, "µV 左", format.HeaderText([]byte("µV 左")))
	assert.Equal(t, "µV € fermé", format.HeaderText([]byte("\xb5V \x80 ferm\xe9")))
}

func TestTextReaderFollowsAByteOrderMark(t *testing.T) {
	for _, raw := range []string{"µV", "\uFEFFµV", "\xff\xfe\xb5\x00V\x00", "\xfe\xff\x00\xb5\x00V"} {
		text, err := io.ReadAll(format.TextReader(io.NewSectionReader(strings.NewReader(raw), 0, int64(len(raw)))))
		assert.NoError(t, err)
		assert.Equal(t, "µV", string(text), "%q", raw)
	}
}

func TestColumnMajorArraysBecomeRowMajor(t *testing.T) {
	a := format.Array{Dims: []int{2, 3}, Real: []float64{1, 4, 2, 5, 3, 6}}.FromColumnMajor()
	assert.Equal(t, format.Array{Dims: []int{2, 3}, Real: []float64{1, 2, 3, 4, 5, 6}}, a)
}

func TestNumbersAreDecodedByTheirType(t *testing.T) {
	for kind, want := range map[byte]float64{'i': -16384, 'u': 49152, 'f': -2, format.BFloat: -2} {
		number := format.NumberType{Kind: kind, Bytes: 2, Order: binary.BigEndian}
		assert.Equal(t, []float64{want}, number.Floats([]byte{0xc0, 0}), "%c", kind)
		_, err := number.ReadAt(strings.NewReader("abc"), 0, 2)
		assert.ErrorIs(t, err, format.ErrTruncated)
	}
}

func TestWordsHaveNoSpuriousDigits(t *testing.T) {
	a := format.Array{Real: []float64{769, float64(float32(0.1)), math.NaN()}, Epsilon: format.Epsilon32}
	assert.Equal(t, []string{"769", "0.1", ""}, a.Words())
}

func TestABudgetCountsAllThatIsSpent(t *testing.T) {
	budget := format.Budget{Limit: 100}
	assert.NoError(t, budget.Spend(60))
	assert.ErrorContains(t, budget.Spend(60), "past the limit")
}

func TestAPickleCannotClaimMoreBytesThanItHas(t *testing.T) {
	_, err := format.Unpickle([]byte("\x80\x02X\xff\xff\xff\x7fab."), nil, nil)
	assert.ErrorContains(t, err, "cut short")
}
