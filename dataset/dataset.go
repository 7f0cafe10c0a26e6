// Package dataset reads files into labelled matrices: NumPy's npy and npz, MATLAB v5 and v7, CSV and TSV,
// and tables that name one file to a matrix. Trials become covariances, and Hermitian matrices real ones.
// Where a file could mean two things, the error names the option that settles it.
package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/lists"
)

// MaxSize is the largest n.
const MaxSize = 2048

// A Set is n×n matrices with what is known about each. A program may fill one in itself:
// Size and Matrices are enough to predict, and Labels too to train.
type Set struct {
	Source string // the file, for messages
	Size   int
	// Matrices has each matrix by rows. It is nil while the set is on disk; see Open.
	Matrices [][]float64

	// Each of these is nil, or has an entry for every matrix.
	Labels   []string    // as they were written; empty where one is missing
	Targets  [][]float64 // in place of Labels, when there are several numbers to each matrix
	Groups   []string    // what folds must not split, such as subjects
	Sessions []string    // what to recentre by, where that is not the groups
	Files    []string    // where each matrix has its own
	Index    []int       // each matrix's place in Source, from 0, once the set is a subset

	NumericLabels bool     // the labels were numbers, not text
	TargetNames   []string // of the label columns, where known
	SessionsKey   string   // the key or column of the Sessions, unless they had a file of their own
	Channels      []string // Size names, or nil
	Dropped       []int    // channels to leave out
	// Epsilon is the relative precision of the numbers as they were stored. 0 stands for float64's.
	Epsilon float64
	// Estimator made the matrices from trials. It is empty when the file held matrices.
	Estimator Estimator

	Notes    []string // how the file was read
	Warnings []string

	whyNoLabels error
	disk        *diskArray
}

// Len is the number of matrices.
func (s *Set) Len() int { return max(len(s.Matrices), len(s.Index)) }

// OnDisk reports whether the matrices are yet to be read, by Load.
func (s *Set) OnDisk() bool { return s.disk != nil }

// Bytes is the memory that the matrices take once loaded.
func (s *Set) Bytes() int64 { return 8 * int64(s.Len()) * int64(s.Size) * int64(s.Size) }

// Precision is Epsilon, and at least float64's.
func (s *Set) Precision() float64 { return max(s.Epsilon, epsilon64) }

// Name is the Source, or "the data" without one.
func (s *Set) Name() string { return cmp.Or(s.Source, "the data") }

// Place returns matrix i's index in the file.
func (s *Set) Place(i int) int {
	if s.Index != nil {
		return s.Index[i]
	}
	return i
}

// Where names matrix i for a message.
func (s *Set) Where(i int) string {
	where := fmt.Sprintf("%s: matrix %d", s.Name(), s.Place(i))
	if s.Files != nil {
		where += fmt.Sprintf(" (%s)", s.Files[i])
	}
	return where
}

// ChannelName names a channel for a message.
func (s *Set) ChannelName(channel int) string {
	if s.Channels != nil {
		return fmt.Sprintf("channel %d (%s)", channel, s.Channels[channel])
	}
	return fmt.Sprintf("channel %d", channel)
}

// Recordings names what each matrix is recentred with: its group, its session, or "group/session" if it has both.
func (s *Set) Recordings() []string {
	if s.Sessions == nil {
		return s.Groups
	}
	names := slices.Clone(s.Sessions)
	for i, group := range s.Groups {
		names[i] = group + "/" + names[i]
	}
	return names
}

// Subset returns the given rows, in that order. It shares the matrices, and one on disk stays there.
func (s *Set) Subset(rows []int) *Set {
	subset := *s
	subset.Matrices, subset.Labels, subset.Targets = lists.Pick(s.Matrices, rows), lists.Pick(s.Labels, rows), lists.Pick(s.Targets, rows)
	subset.Groups, subset.Sessions, subset.Files = lists.Pick(s.Groups, rows), lists.Pick(s.Sessions, rows), lists.Pick(s.Files, rows)
	subset.Index = make([]int, len(rows))
	for i, row := range rows {
		subset.Index[i] = s.Place(row)
	}
	return &subset
}

// Check reports a set whose parts do not agree in size.
func (s *Set) Check() error {
	if s == nil || s.Len() == 0 {
		return errors.New("there are no matrices")
	}
	if s.Size < 1 || s.Size > MaxSize {
		return fmt.Errorf("%s: the matrices are %d×%[2]d, and n must be from 1 to %d", s.Name(), s.Size, MaxSize)
	}
	for i, matrix := range s.Matrices {
		if len(matrix) != s.Size*s.Size {
			return fmt.Errorf("%s has %d entries, not %d×%[3]d", s.Where(i), len(matrix), s.Size)
		}
	}
	counts := []int{len(s.Labels), len(s.Targets), len(s.Groups), len(s.Sessions), len(s.Files), len(s.Index)}
	for i, what := range []string{"labels", "targets", "groups", "sessions", "files", "indices"} {
		if counts[i] != 0 && counts[i] != s.Len() {
			return fmt.Errorf("%s: there are %d matrices of %d×%[3]d but %d %s; if the axes were misread, give --axes (Nnn, nnN, Nct or ctN)",
				s.Name(), s.Len(), s.Size, counts[i], what)
		}
	}
	if s.Channels != nil && len(s.Channels) != s.Size {
		return fmt.Errorf("%s: there are %d channel names for matrices of %d×%[3]d", s.Name(), len(s.Channels), s.Size)
	}
	for i, name := range s.Channels {
		if slices.Contains(s.Channels[:i], name) {
			return fmt.Errorf("%s: two channels are named %q; give each its own name with --channels FILE", s.Name(), name)
		}
	}
	return nil
}

// CheckLabelled is Check, and also says why the set has no labels, or which one is missing.
func (s *Set) CheckLabelled() error {
	if err := s.Check(); err != nil {
		return err
	}
	if len(s.Labels) == 0 && len(s.Targets) == 0 {
		return fmt.Errorf("%s has no labels: %w", s.Name(), cmp.Or(s.whyNoLabels, errors.New("give them with --labels FILE")))
	}
	for i, column := range [][]string{s.Labels, s.Groups, s.Sessions} {
		if row := slices.Index(column, ""); row >= 0 {
			return fmt.Errorf("%s has no %s; fill it in, or remove the row", s.Where(row), [...]string{"label", "group", "session"}[i])
		}
	}
	return nil
}

func (s *Set) note(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}
