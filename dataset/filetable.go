package dataset

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spdrmlr/spdrmlr/internal/lists"
)

// resolve reads a path from a table, which may have been written on Windows, relative to the table's folder.
func (r *reading) resolve(path string) string {
	if path = strings.ReplaceAll(path, `\`, "/"); filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(r.set.Source), path)
}

func (r *reading) filesExist(first string) bool {
	_, err := os.Stat(r.resolve(first))
	return err == nil
}

// readFiles reads the matrix that each row names.
func (r *reading) readFiles(t *table, column int) error {
	s := r.set
	s.Files = t.cells(column)
	s.note("each matrix from the file that its row names")
	for i, name := range s.Files {
		if name == "" {
			return fmt.Errorf("line %d names no file; fill it in, or remove the row", t.lines[i])
		}
		if err := withFile(r.resolve(name), r.appendFile); err != nil {
			return fmt.Errorf("line %d (paths are relative to the table's folder): %w", t.lines[i], err)
		}
	}
	return nil
}

func (r *reading) appendFile(file *io.SectionReader) error {
	one := &reading{Options: r.Options, set: &Set{}, budget: &budget{limit: r.budget.limit, spent: r.budget.spent}}
	a, channels, err := readOneMatrix(file, one.budget)
	if err != nil {
		return err
	}
	if len(a.dims) == 2 && a.dims[0] == a.dims[1] && r.Layout == "" && r.Axes == "" {
		// Symmetry is left to the check of each matrix, which --skip-bad can pass over.
		a.dims, one.Axes = []int{1, a.dims[0], a.dims[0]}, "Nnn"
	} else if isVector(a.dims) {
		a.dims = []int{int(count(a.dims))}
	}
	if err := one.takeMatrices(a); err != nil {
		return fmt.Errorf("its %s numbers are not one square matrix: %w", shapeText(a.dims), err)
	}
	s, found := r.set, one.set
	if len(channels) != found.Size {
		channels = nil
	}
	if s.Matrices == nil {
		s.Size, s.Estimator, s.Warnings, r.complex = found.Size, found.Estimator, found.Warnings, one.complex
	}
	if found.Len() != 1 || found.Size != s.Size {
		return fmt.Errorf("it holds %d of %d×%[2]d, where each file needs one matrix of the first file's %d×%[3]d", found.Len(), found.Size, s.Size)
	}
	if s.Channels == nil {
		s.Channels = channels
	}
	matrix, err := reordered(found.Matrices[0], channels, s.Channels)
	s.Matrices, s.Epsilon = append(s.Matrices, matrix), max(s.Epsilon, found.Epsilon)
	return cmp.Or(err, r.budget.spend(float64(8*len(matrix))))
}

// readOneMatrix reads an npy file, or text whose first row and one column may name the channels.
func readOneMatrix(file *io.SectionReader, b *budget) (a array, channels []string, err error) {
	if startsWith(file, npyMagic) {
		a, err = readNpyArray(file, b)
		return a, nil, err
	}
	t, err := readTable(file, b, true)
	if err != nil {
		return a, nil, err
	}
	cornered := t.rows[0][0] == "" && len(t.rows) == t.width() && filled(t.rows[0]) == t.width()-1
	if len(t.rows) > 1 && (cornered || t.startsWithHeader()) {
		if err := t.takeHeader(0); err != nil {
			return a, nil, err
		}
	}
	columns := lists.Range(0, t.width())
	for len(columns) > len(t.rows)+1 && t.isText(columns[len(columns)-1]) && t.isText(0) { // notes beside the matrix
		columns = columns[:len(columns)-1]
	}
	if len(columns) == len(t.rows)+1 && (t.header != nil || t.isText(0)) {
		namesColumn := max(0, slices.IndexFunc(columns, t.isText))
		channels, columns = t.cells(namesColumn), slices.Delete(columns, namesColumn, namesColumn+1)
	}
	if t.header != nil {
		header := lists.Pick(t.header, columns)
		if order, err := positions(header, channels); channels != nil && err == nil {
			columns = lists.Pick(columns, order)
		} else if channels == nil || isNumber(channels[0]) {
			channels = header
		}
	}
	a, err = t.numbers(columns)
	return a, channelsOf(channels, len(channels)), err
}

// positions returns where each wanted name stands among those at hand, which may differ in letter case.
func positions(have, want []string) ([]int, error) {
	order := make([]int, len(want))
	for i, name := range want {
		if order[i] = slices.Index(have, name); order[i] < 0 {
			order[i] = slices.IndexFunc(have, func(other string) bool { return strings.EqualFold(other, name) })
		}
		if order[i] < 0 {
			return nil, fmt.Errorf("the channel %q is missing; there are %s", name, abbreviate(have))
		}
	}
	return order, nil
}

// Positions returns the index of each named channel.
func (s *Set) Positions(channels []string) ([]int, error) { return positions(s.Channels, channels) }

// reordered lists a matrix's channels as the first file did.
func reordered(matrix []float64, have, want []string) ([]float64, error) {
	if have == nil || slices.Equal(have, want) {
		return matrix, nil
	}
	order, err := positions(have, want)
	result := make([]float64, 0, len(matrix))
	for _, row := range order {
		result = append(result, lists.Pick(matrix[row*len(order):], order)...)
	}
	return result, err
}
