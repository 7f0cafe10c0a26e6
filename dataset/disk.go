package dataset

import (
	"fmt"
	"io"
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/lists"
)

// A diskArray is an npy file whose items are read when asked for.
type diskArray struct {
	header npyHeader
	form   form
	limit  float64
}

// Enough items to judge symmetry by.
const sampleItems = 16

func (r *reading) readNpy(file *io.SectionReader) error {
	if err := r.refuseKeys(); err != nil {
		return err
	}
	h, err := readNpyHeader(file, file.Size())
	if err != nil {
		return err
	}
	r.set.note("npy, shape %s", shapeText(h.dims))
	if h.itemsAreContiguous(r.Axes) {
		disk := &diskArray{header: h, limit: r.budget.limit}
		sample, err := disk.read(file, lists.Range(0, min(sampleItems, h.dims[0])))
		if err != nil {
			return err
		}
		if disk.form, err = r.chooseForm(sample, h.dims); err != nil {
			return err
		}
		r.set.disk, r.set.Index = disk, lists.Range(0, h.dims[0])
		return r.describe(disk.form, sample)
	}
	a, err := h.read(file, r.budget)
	if err != nil {
		return err
	}
	return r.takeMatrices(a)
}

// itemsAreContiguous holds when the first axis counts the items, whatever else the array turns out to be.
func (h npyHeader) itemsAreContiguous(axes string) bool {
	if !h.numeric() || h.fortran || len(h.dims) < 2 || count(h.dims) == 0 || axes == "nnN" || axes == "ctN" {
		return false
	}
	if len(h.dims) == 2 {
		return axes == "" && h.dims[0] != h.dims[1]
	}
	return axes != "" || h.dims[0] != h.dims[1]
}

func (d *diskArray) read(file *io.SectionReader, items []int) (array, error) {
	h := d.header
	h.dims = slices.Concat([]int{len(items)}, h.dims[1:])
	size := int64(count(h.dims[1:])) * int64(h.element.bytes)
	var runs []io.Reader
	for from := 0; from < len(items); {
		to := from + 1
		for to < len(items) && items[to] == items[to-1]+1 {
			to++
		}
		runs, from = append(runs, io.NewSectionReader(file, h.start+int64(items[from])*size, int64(to-from)*size)), to
	}
	return h.read(io.MultiReader(runs...), &budget{limit: d.limit})
}

// Load returns the set with its matrices in memory, which is the set itself unless it is OnDisk.
func (s *Set) Load() (*Set, error) {
	if s.disk == nil {
		return s, nil
	}
	loaded := *s
	loaded.disk = nil
	if err := (&budget{limit: s.disk.limit}).spend(float64(s.Bytes())); err != nil {
		return nil, fmt.Errorf("%s: %w", s.Source, err)
	}
	// Long trials are far larger than their covariances, so they pass through memory a few at a time.
	const pieceElements = 1 << 21
	err := withFile(s.Source, func(file *io.SectionReader) error {
		for items := range slices.Chunk(s.Index, max(1, pieceElements/int(count(s.disk.header.dims[1:])))) {
			a, err := s.disk.read(file, items)
			if err != nil {
				return err
			}
			loaded.Matrices = append(loaded.Matrices, s.disk.form.matrices(a)...)
		}
		return nil
	})
	return &loaded, err
}

// EachPiece calls use with consecutive parts of the set, loaded, and the row at which each starts.
// A set in memory is one piece.
func (s *Set) EachPiece(use func(first int, piece *Set) error) error {
	if s.disk == nil {
		return use(0, s)
	}
	const mostBytes = 16 << 20
	size := max(1, int(min(mostBytes, s.disk.limit/8))/(8*s.Size*s.Size))
	for rows := range slices.Chunk(lists.Range(0, s.Len()), size) {
		piece, err := s.Subset(rows).Load()
		if err == nil {
			err = use(rows[0], piece)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
