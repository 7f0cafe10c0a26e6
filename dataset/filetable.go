package dataset

// This file reads a table that names a file for each row, and those files.

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/data/format"
	"github.com/spdrmlr/spdrmlr/internal/data/format/npy"
	"github.com/spdrmlr/spdrmlr/internal/data/format/table"
	"github.com/spdrmlr/spdrmlr/internal/data/recording"
)

// resolve returns the file that a path in a table stands for. The path is relative to the table's folder, and may have
// been written on Windows.
func (r *reader) resolve(path string) string {
	path = strings.ReplaceAll(path, `\`, "/")
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(r.set.Source), path)
}

func (r *reader) fileExists(path string) bool {
	_, err := os.Stat(r.resolve(path))
	return err == nil
}

// readFiles reads one row from each of the files that a column names.
func (r *reader) readFiles(t *table.Table, column int) error {
	files := t.Cells(column)
	if row := slices.Index(files, ""); row >= 0 {
		return fmt.Errorf("line %d names no file; fill it in, or remove the row", t.Lines[row])
	}
	r.set.Files = files
	r.set.note("each row from the file that it names")
	return r.takeItems(len(files), func(i int) (it item, err error) {
		err = withFile(r.resolve(files[i]), func(file *io.SectionReader) (err error) {
			it, err = r.readItem(file)
			return err
		})
		if err != nil {
			return it, fmt.Errorf("line %d (paths are relative to the table's folder): %w", t.Lines[i], err)
		}
		it.where = fmt.Sprintf("line %d (%s)", t.Lines[i], files[i])
		return it, nil
	})
}

// readItem reads the matrix or series of one row from its own file, in any format.
func (r *reader) readItem(file *io.SectionReader) (item, error) {
	passing := *r.budget // The file's memory is released afterwards, so it is charged to a copy of the budget.
	c, err := decode(file, &passing, true)
	switch {
	case err != nil:
		return item{}, err
	case c.container != nil:
		return r.dataIn(metadataOfKeys("", *c.container))
	case c.table != nil:
		return r.itemOfTable(c.table)
	}
	a, err := npy.Read(c.npy, &passing)
	return item{Array: a}, err
}

// blockOf returns the block of a text file that Options.XKey names, or else the correlations of AFNI's .netcc, or nil.
func (o Options) blockOf(t *table.Table) *table.Table { return t.Block(cmp.Or(o.XKey, "CC")) }

// itemOfTable reads a whole text file as one matrix or series. A header, or one column of text, may name the channels.
func (o Options) itemOfTable(t *table.Table) (it item, err error) {
	if block := o.blockOf(t); block != nil {
		it.Array, err = block.Numbers(lists.Range(0, block.Width()))
		if t.Lines[0] < block.Lines[0] {
			it.channels = namesUnlessNumbers(t.Rows[0])
		}
		return it, err
	}
	if hasHeader, warning := hasItemHeader(t); hasHeader {
		it.warning = warning
		if err := t.TakeHeader(0); err != nil {
			return it, err
		}
	}
	columns, rowNames := numberColumnsOfItem(t)
	header := lists.Pick(t.Header, columns)
	// If the rows have the same names as the columns, the columns are put in the rows' order.
	if order, err := recording.Positions(header, rowNames); err == nil && len(order) == len(columns) {
		columns = lists.Pick(columns, order)
	}
	if it.Array, err = t.Numbers(columns); err != nil || format.Count(it.Dims) == 0 {
		return it, cmp.Or(err, fmt.Errorf("it has no columns of numbers; it starts with %s", t.FirstLine()))
	}
	switch {
	case namesUnlessNumbers(rowNames) != nil:
		it.channels, it.axes = rowNames, "Nct"
	case namesUnlessNumbers(header) != nil:
		it.channels, it.axes = header, "Ntc"
	}
	return it, nil
}

// hasItemHeader reports whether the first row of a matrix or series names or numbers its columns. It returns a warning
// too if that row could instead be a sample.
func hasItemHeader(t *table.Table) (is bool, warning string) {
	first := t.Rows[0]
	switch {
	case len(t.Rows) == 1:
		return false, ""
	case t.StartsWithHeader(), first[0] == "" && t.IsText(0):
		return true, ""
	case !table.IsNumbering(first) || !slices.ContainsFunc(t.Rows[1], func(cell string) bool { return strings.ContainsAny(cell, ".,") }):
		return false, ""
	case len(t.Rows) == t.Width()+1 || first[0] == "":
		return true, ""
	}
	return true, "a first row of rising whole numbers, above fractions, is taken to number the channels and not as a sample"
}

// numberColumnsOfItem returns the columns of the matrix or series, and the names of its rows if a column has them.
func numberColumnsOfItem(t *table.Table) (columns []int, rowNames []string) {
	columns = lists.Where(t.Width(), func(column int) bool { return !t.IsText(column) })
	if names := slices.IndexFunc(lists.Range(0, t.Width()), t.IsText); names >= 0 {
		return columns, t.Cells(names)
	}
	if t.Header != nil && (isIndexName(t.Header[0]) || t.Width() == len(t.Rows)+1 && table.IsNumbering(t.Cells(0))) {
		return columns[1:], t.Cells(0)
	}
	return columns, nil
}
