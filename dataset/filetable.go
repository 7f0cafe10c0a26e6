package dataset

// A table that names a file for each row.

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

// resolve reads a path from a table, which may have been written on Windows, relative to the table's folder.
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

// readItem reads one row's own file, in any format.
func (r *reader) readItem(file *io.SectionReader) (item, error) {
	passing := *r.budget // only what is kept of the file stays spent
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

// blockOf returns the block of a text file that the options name, or else the correlations of AFNI's .netcc, or nil.
func (o Options) blockOf(t *table.Table) *table.Table { return t.Block(cmp.Or(o.XKey, "CC")) }

// itemOfTable reads text as one matrix or series, whose header or one column may name the channels.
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
	if order, err := recording.Positions(header, rowNames); err == nil && len(order) == len(columns) { // the columns follow the rows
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

// hasItemHeader holds when the first row names or numbers the columns. Where it may instead be a sample, there is a warning.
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
