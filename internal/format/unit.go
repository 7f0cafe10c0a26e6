package format

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// Latin returns the text of a header that is UTF-8 or, as older amplifiers write it, Windows-1252.
func Latin(raw []byte) string {
	if utf8.Valid(raw) {
		return string(raw)
	}
	text, _ := charmap.Windows1252.NewDecoder().Bytes(raw) // every byte is a character
	return string(text)
}

// volts has the size of each unit of potential.
var volts = map[string]float64{"V": 1, "mV": 1e-3, "µV": 1e-6, "nV": 1e-9}

// The last is Shift JIS's micro, as Windows-1252 shows it.
var unitSpellings = strings.NewReplacer(
	"micro", "µ", "milli", "m", "nano", "n", "volts", "V", "volt", "V", "v", "V", "u", "µ", "μ", "µ", "ƒê", "µ")

// Unit gives each unit of potential one spelling, and leaves any other as it is.
func Unit(written string) string {
	written = strings.TrimSpace(written)
	if unit := unitSpellings.Replace(strings.ToLower(written)); IsPotential(unit) {
		return unit
	}
	return written
}

// IsPotential takes a unit as Unit spells it.
func IsPotential(unit string) bool { return volts[unit] > 0 }

// Conversion is what a number in one unit is multiplied by to be in another. An empty unit is not known, and is taken to be the other.
func Conversion(from, to string) (factor float64, possible bool) {
	if from != to && IsPotential(from) && IsPotential(to) {
		return volts[from] / volts[to], true
	}
	return 1, from == to || from == "" || to == ""
}
