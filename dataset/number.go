package dataset

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

func isMissing(cell string) bool {
	return len(cell) <= 4 && slices.Contains([]string{"", "nan", "na", "n/a", "#n/a", "null", "<na>"}, strings.ToLower(cell))
}

// parseNumber takes a decimal point or comma and a typographic minus, and none of the spellings that only Go knows.
func parseNumber(cell string) (float64, bool) {
	value, err := strconv.ParseFloat(strings.Replace(strings.ReplaceAll(cell, "−", "-"), ",", ".", 1), 64)
	return value, err == nil && !strings.ContainsAny(cell, "_xX")
}

func isNumber(cell string) bool {
	value, ok := parseNumber(cell)
	return ok && !math.IsNaN(value)
}

// digits measures how precisely numbers were printed.
type digits struct {
	significant int // the most in any number
	finest      int // the decimal places of the last digit, at most
	fractional  bool
}

func (d *digits) add(cell string) {
	cell = strings.ReplaceAll(cell, "−", "-")
	exponent := 0
	if at := strings.IndexAny(cell, "eE"); at >= 0 {
		exponent, _ = strconv.Atoi(cell[at+1:])
		cell = cell[:at]
	}
	leading, places := strings.TrimLeft(cell, "+-0.,"), 0
	significant := len(leading)
	if strings.ContainsAny(leading, ".,") {
		significant--
	}
	if at := strings.IndexAny(cell, ".,"); at >= 0 {
		places = len(cell) - at - 1
	}
	d.significant, d.finest = max(d.significant, significant), max(d.finest, places-exponent)
	d.fractional = d.fractional || places > exponent
}

// epsilon is the relative precision of numbers whose largest is the given one. Very short numbers are
// more likely typed, and exact, than rounded, so it is never taken to be worse than 1e-4.
func (d digits) epsilon(largest float64) float64 {
	if !d.fractional && d.significant < 5 || largest == 0 {
		return epsilon64
	}
	return min(max(math.Pow10(1-d.significant), math.Pow10(-d.finest)/largest, epsilon64), 1e-4)
}

// numbers reads the given columns of every row. A missing value is NaN.
func (t *table) numbers(columns []int) (array, error) {
	a := array{dims: []int{len(t.rows), len(columns)}, real: make([]float64, 0, len(t.rows)*len(columns))}
	var printed digits
	var largest float64
	var withPoint, withComma string
	for i, row := range t.rows {
		for _, column := range columns {
			cell := row[column]
			value, ok := parseNumber(cell)
			switch {
			case isMissing(cell):
				value = math.NaN()
			case !ok:
				return a, fmt.Errorf("line %d, column %s: %q is not a number; correct it, or remove the line if it is units or a second header", t.lines[i], t.columnName(column), cell)
			case !math.IsInf(value, 0):
				printed.add(cell)
				largest = max(largest, math.Abs(value))
			}
			if strings.Contains(cell, ".") {
				withPoint = cell
			}
			if strings.Contains(cell, ",") {
				withComma = cell
			}
			if withPoint != "" && withComma != "" {
				return a, fmt.Errorf("line %d: the numbers %q and %q have different decimal marks; write them all one way, with no thousands separator", t.lines[i], withPoint, withComma)
			}
			a.real = append(a.real, value)
		}
	}
	if a.epsilon = printed.epsilon(largest); float32Digits(a.real, printed) {
		a.epsilon = max(a.epsilon, 0x1p-23)
	}
	return a, nil
}

// float32Digits holds for numbers that were float32 before they were printed with more digits than that has.
func float32Digits(values []float64, printed digits) bool {
	if printed.significant <= 9 {
		return printed.significant >= 7
	}
	return !slices.ContainsFunc(values, func(value float64) bool { return math.Abs(float64(float32(value))-value) > 1e-14*math.Abs(value) })
}

func (t *table) columnName(column int) string {
	if t.header != nil && t.header[column] != "" {
		return strconv.Quote(t.header[column])
	}
	return strconv.Itoa(column + 1)
}

// A number as a program prints a float: 769.0, or 7.690000e+02. Ids such as 0027018, 1.10 and 1e3 do not match.
var printedFloat = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.0+|\.\d+[eE][-+]\d+)$`)

// names returns cells as labels or ids: text, except that 769.0 is the 769 of every other format.
func names(cells []string) []string {
	for i, cell := range cells {
		if value, ok := parseNumber(cell); ok && printedFloat.MatchString(cell) {
			cells[i] = numberWord(value, epsilon64)
		} else if cell == "NaN" || cell == "nan" || cell == "n/a" || cell == "#N/A" {
			cells[i] = ""
		}
	}
	return cells
}
