package recording

import (
	"strings"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
)

// volts has the size of each unit of potential.
var volts = map[string]float64{"V": 1, "mV": 1e-3, "µV": 1e-6, "nV": 1e-9}

// The last is Shift JIS's micro, as Windows-1252 shows it.
var unitSpellings = strings.NewReplacer(
	"micro", "µ", "milli", "m", "nano", "n", "volts", "V", "volt", "V", "v", "V", "u", "µ", "μ", "µ", "ƒê", "µ")

// MNE-LSL writes a unit as its power of ten.
var powersOfTen = map[string]string{"0": "V", "-3": "mV", "-6": "µV", "-9": "nV"}

// Unit returns the standard spelling of a unit of potential, and any other unit as it is. A placeholder such as n/a
// becomes empty.
func Unit(written string) string {
	written = strings.TrimSpace(written)
	if unit, isPower := powersOfTen[written]; isPower {
		return unit
	}
	if lists.HasFold([]string{"n/a", "na", "none", "?", "-", "a.u.", "au", "unknown", "unitless"}, written) {
		return ""
	}
	if unit := unitSpellings.Replace(strings.ToLower(written)); IsPotential(unit) {
		return unit
	}
	return written
}

// IsPotential reports whether a unit, as Unit spells it, is volts or a fraction of them.
func IsPotential(unit string) bool { return volts[unit] > 0 }

// conversion returns the factor from one unit to another. An empty unit is unknown, and is taken to be the other.
func conversion(from, to string) (factor float64, possible bool) {
	if from != to && IsPotential(from) && IsPotential(to) {
		return volts[from] / volts[to], true
	}
	return 1, from == to || from == "" || to == ""
}
