package table

import (
	"errors"
	"slices"
	"strconv"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
)

// headerDepth is how many rows are searched for a header. Titles are seldom longer.
const headerDepth = 10

// FindHeader returns the row that names the columns, or −1. That is the first row with one of the known names and
// no row of numbers above it, or else a first row of words.
func (t *Table) FindHeader(known []string) int {
	for i, row := range t.Rows[:min(len(t.Rows), headerDepth)] {
		if namesColumn(row, known) && (!slices.ContainsFunc(row, IsNumber) || IsNumbering(row)) {
			return i
		}
		if mostlyNumbers(row) || slices.ContainsFunc(row, isFraction) {
			break
		}
	}
	if t.StartsWithHeader() {
		return 0
	}
	return -1
}

// namesColumn reports whether a row has one of the known column names, in any letter case.
func namesColumn(row, known []string) bool {
	return slices.ContainsFunc(row, func(cell string) bool { return cell != "" && lists.HasFold(known, cell) })
}

// IsNumbering reports whether the numbers in a row are whole and rise, as those of columns or regions do. There must be
// at least three.
func IsNumbering(row []string) bool {
	var numbers []int
	for _, cell := range row {
		if !IsNumber(cell) {
			continue
		}
		number, err := strconv.Atoi(cell)
		if err != nil || len(numbers) > 0 && number <= numbers[len(numbers)-1] {
			return false
		}
		numbers = append(numbers, number)
	}
	return len(numbers) >= 3
}

// StartsWithHeader reports whether the first row has words above columns of numbers, or the 0, 1, 2, … that pandas
// writes.
func (t *Table) StartsWithHeader() bool {
	first, last := t.Rows[0], t.Rows[len(t.Rows)-1]
	words, counted := 0, 0
	for i, cell := range first {
		overNumbers := IsNumber(last[i]) || IsMissing(last[i]) || len(t.Rows) == 1
		switch {
		case cell == strconv.Itoa(counted):
			counted++
		case isFraction(cell):
			return false
		case !IsNumber(cell) && !IsMissing(cell) && overNumbers:
			words++
		}
	}
	return 2*words >= filled(first) || counted > 1 && counted+words >= filled(first)
}

// TakeHeader makes a row the header, and drops the rows above it.
func (t *Table) TakeHeader(row int) error {
	if row+1 == len(t.Rows) {
		return errors.New("the table has a header but no rows of data")
	}
	t.dropRows(row)
	t.Header, t.Rows, t.Lines = t.Rows[0], t.Rows[1:], t.Lines[1:]
	return nil
}
