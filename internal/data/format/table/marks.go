package table

import (
	"fmt"
	"math"
	"strings"
)

// Marks finds out whether a set of numbers has decimal points or decimal commas. By itself 1,030 could be either.
type Marks struct {
	// A cell of each kind, or nothing.
	point, comma                   string
	ambiguousPoint, ambiguousComma string
	hundreds                       string // a whole number of three digits, beside which 1,030 is as likely a thousand and thirty
}

// See records which decimal mark a cell has.
func (m *Marks) See(cell string) {
	hasPoint, hasComma := strings.Contains(cell, "."), strings.Contains(cell, ",")
	switch {
	case hasPoint && m.point != "", !hasPoint && hasComma && m.comma != "", !IsNumber(cell):
	case hasPoint && pointThousands.MatchString(cell):
		m.ambiguousPoint = cell
	case hasPoint:
		m.point = cell
	case hasComma && commaThousands.MatchString(cell):
		m.ambiguousComma = cell
	case hasComma:
		m.comma = cell
	case len(strings.TrimLeft(cell, "-+")) == 3:
		m.hundreds = cell
	}
}

// DecimalComma reports whether the cells that were seen have decimal commas. It fails if they disagree, or if nothing
// tells. likely is what the rest of their file suggests.
func (m *Marks) DecimalComma(likely bool) (bool, error) {
	const remedy = "write them all one way, with no thousands separator"
	switch {
	case m.comma != "" && m.point+m.ambiguousPoint != "":
		return false, fmt.Errorf("the numbers %q and %q have different decimal marks; %s", max(m.point, m.ambiguousPoint), m.comma, remedy)
	case m.comma != "":
		return true, nil
	case m.point != "" || m.ambiguousComma == "":
		return false, nil
	case likely && m.ambiguousPoint+m.hundreds == "":
		return true, nil
	}
	return false, fmt.Errorf("the comma in %q may be a decimal mark or may separate thousands; %s", m.ambiguousComma, remedy)
}

// Parse reads a number. Unless decimalComma is set, a comma before groups of three digits separates thousands. For a
// cell that is not a number it returns NaN and false.
func Parse(cell string, decimalComma bool) (value float64, ok bool) {
	if value, ok = parse(withoutThousands(cell, decimalComma)); !ok {
		return math.NaN(), false
	}
	return value, true
}

func withoutThousands(cell string, decimalComma bool) string {
	if !decimalComma && strings.Contains(cell, ",") && commaThousands.MatchString(cell) {
		return strings.ReplaceAll(cell, ",", "")
	}
	return cell
}
