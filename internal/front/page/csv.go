package page

// This file formats the cells of CSV files.

import (
	"strconv"
	"strings"
)

// EscapeCell escapes a CSV cell so that a spreadsheet does not run it as a formula. Numbers, such as -1, stay as they are.
func EscapeCell(cell string) string {
	start := strings.TrimLeft(cell, " \t\r\n")
	if _, err := strconv.ParseFloat(cell, 64); err == nil || start == "" {
		return cell
	}
	if strings.ContainsAny(start[:1], "=+-@") || strings.ContainsAny(cell[:1], "\t\r") {
		return "'" + cell
	}
	return cell
}

// FormatFloat writes a number with as many digits as it needs to be read back exactly.
func FormatFloat(value float64) string { return strconv.FormatFloat(value, 'g', -1, 64) }
