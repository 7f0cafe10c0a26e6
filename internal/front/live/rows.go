package live

// Reading a JSON list of lists of numbers. A general parser takes twice as long over those of a 64×64 matrix as the model takes to
// answer it.

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
	"strings"
)

// rowsOf reads exactly that, with NaN for null.
func rowsOf(text string) (rows [][]float64, ok bool) {
	s, length := scanner{text: text}, 0
	ok = s.list(func() bool {
		row := make([]float64, 0, length)
		isRow := s.list(func() bool {
			value, isNumber := s.number()
			row = append(row, value)
			return isNumber
		})
		rows, length = append(rows, row), len(row)
		return isRow
	})
	s.skipSpace()
	return rows, ok && s.at == len(text)
}

type scanner struct {
	text string
	at   int
}

// take passes a byte if it comes next.
func (s *scanner) take(b byte) bool {
	if s.at < len(s.text) && s.text[s.at] == b {
		s.at++
		return true
	}
	return false
}

func (s *scanner) skipSpace() {
	for s.at < len(s.text) && s.text[s.at] <= ' ' && strings.IndexByte(" \t\r\n", s.text[s.at]) >= 0 {
		s.at++
	}
}

func (s *scanner) list(item func() bool) bool {
	if s.skipSpace(); !s.take('[') {
		return false
	}
	if s.skipSpace(); s.take(']') {
		return true
	}
	for item() {
		if s.skipSpace(); !s.take(',') {
			return s.take(']')
		}
		s.skipSpace()
	}
	return false
}

// digits appends those that come next to a whole number, and counts them. The number wraps around beyond 19 digits.
func (s *scanner) digits(whole uint64) (_ uint64, count int) {
	rest := s.text[s.at:]
	for ; count+8 <= len(rest); count += 8 {
		value, areDigits := eightDigits(binary.LittleEndian.Uint64([]byte(rest[count : count+8])))
		if !areDigits {
			break
		}
		whole = 1e8*whole + value
	}
	for ; count < len(rest) && rest[count]-'0' < 10; count++ {
		whole = 10*whole + uint64(rest[count]-'0')
	}
	s.at += count
	return whole, count
}

// eightDigits reads the bytes of a word at once. It joins neighbouring digits, then neighbouring pairs, and then the halves.
func eightDigits(word uint64) (value uint64, areDigits bool) {
	const ones = 0x0101010101010101
	value = word - '0'*ones
	areDigits = (value|(value+(128-10)*ones))&(128*ones) == 0
	value = (10*value + value>>8) & 0x00ff00ff00ff00ff
	value = (100*value + value>>16) & 0x0000ffff0000ffff
	return (10000*value + value>>32) & 0xffffffff, areDigits
}

func (s *scanner) number() (_ float64, ok bool) {
	start := s.at
	isNegative := s.take('-')
	whole, count := s.digits(0)
	if count == 0 && !isNegative && strings.HasPrefix(s.text[start:], "null") {
		s.at += len("null")
		return math.NaN(), true
	}
	if count == 0 || count > 1 && s.text[s.at-count] == '0' {
		return 0, false
	}
	var decimals int
	if s.take('.') {
		if whole == 0 && count == 1 { // Leading zeros take no room in the whole number.
			for count = 0; s.take('0'); decimals++ {
			}
		}
		var more int
		whole, more = s.digits(whole)
		if count, decimals = count+more, decimals+more; decimals == 0 {
			return 0, false
		}
	}
	var exponentDigits int
	if s.take('e') || s.take('E') {
		isSmall := !s.take('+') && s.take('-')
		var exponent uint64
		if exponent, exponentDigits = s.digits(0); exponentDigits == 0 {
			return 0, false
		}
		if decimals -= int(exponent); isSmall {
			decimals += 2 * int(exponent)
		}
	}
	if count > 19 || exponentDigits > 3 || decimals < 0 || decimals >= len(fives) {
		value, _ := strconv.ParseFloat(s.text[start:s.at], 64) // Its only error is for a number so large that it returns infinity.
		return value, true
	}
	if isNegative {
		return -overPowerOfTen(whole, decimals), true
	}
	return overPowerOfTen(whole, decimals), true
}

// fives are the powers of five that fit 64 bits.
var fives = func() (powers [28]uint64) {
	powers[0] = 1
	for k := 1; k < len(powers); k++ {
		powers[k] = 5 * powers[k-1]
	}
	return powers
}()

// overPowerOfTen is whole/10ᵏ, correctly rounded. It divides by 5ᵏ to nine more bits than a float64 keeps, sets the last of them if
// anything remains, and leaves 2ᵏ to the exponent.
func overPowerOfTen(whole uint64, k int) float64 {
	if whole == 0 {
		return 0
	}
	up, down := bits.LeadingZeros64(whole), bits.LeadingZeros64(fives[k])
	quotient, remainder := bits.Div64(whole<<up>>2, whole<<up<<62, fives[k]<<down)
	scale := math.Float64frombits(uint64(1023+down-up-62-k) << 52)
	return float64(int64(quotient|min(remainder, 1))) * scale
}
