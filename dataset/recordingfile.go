package dataset

// Opening the files of recordings.

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spdrmlr/spdrmlr/internal/format"
	"github.com/spdrmlr/spdrmlr/internal/format/bids"
	"github.com/spdrmlr/spdrmlr/internal/format/brainvision"
	"github.com/spdrmlr/spdrmlr/internal/format/edf"
	"github.com/spdrmlr/spdrmlr/internal/format/samples"
	"github.com/spdrmlr/spdrmlr/internal/format/table"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/option"
	"github.com/spdrmlr/spdrmlr/internal/problem"
)

// ErrNotARecording is the error of OpenRecordings for a file of another kind, which Open may read.
var ErrNotARecording = errors.New("it is no recording in EDF, BDF, BrainVision or text")

// OpenRecordings describes files in EDF, EDF+, BDF, BrainVision or text with a sample to each row, and all the recordings of BIDS folders.
// It reads their events, and leaves their samples on disk. No file is held open.
func OpenRecordings(paths []string, options Options) (recordings []*Recording, err error) {
	if err := options.normalise(); err != nil {
		return nil, err
	}
	files, err := filesAmong(paths)
	if err != nil {
		return nil, err
	}
	for _, path := range files {
		r := &Recording{Source: path}
		if err := withFile(path, func(file *io.SectionReader) error { return r.open(file, options) }); err != nil {
			return nil, err
		}
		recordings = append(recordings, r)
	}
	names := lists.Map(recordings, func(r *Recording) []string { return namesIn(r.file) })
	return recordings, checkDropped(files[0], options.DropChannels, names...)
}

// filesAmong takes a folder for its recordings, and any of BrainVision's three files for their header.
func filesAmong(paths []string) (files []string, err error) {
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			files = append(files, filepath.Clean(brainvision.HeaderOf(path)))
			continue
		}
		found, err := bids.Find(path)
		if err != nil {
			return nil, aboutFile(path, err)
		}
		files = append(files, found...)
	}
	if files == nil {
		return nil, problem.Data("the data", "no file is named")
	}
	return lists.Distinct(files), nil
}

func (r *Recording) open(file *io.SectionReader, o Options) (err error) {
	if o.Windowing != nil {
		o.EventColumn = cmp.Or(o.EventColumn, o.Windowing.EventColumn)
	}
	named, isBIDS := bids.Parse(r.Source)
	own := o
	if isBIDS && named.HasEvents() {
		own.EventColumn = ""
	}
	if r.file, err = own.decodeRecording(r.Source, file); err != nil {
		return err
	}
	if isBIDS {
		r.Subject, r.Session, r.Task = named.Subject, named.Session, named.Task
		if err := named.Annotate(r.file, o.EventColumn, *o.budget()); err != nil {
			return err
		}
	}
	r.Format, r.Notes = r.file.Format, r.file.Notes
	if gaps := len(r.file.Segments) - 1; gaps > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("gaps, which no window or filter crosses: %d", gaps))
	}
	r.Warnings = lists.Map(r.file.Warnings, func(warning string) string { return r.Source + ": " + warning })
	r.Events = lists.Map(r.file.Events, func(e format.Event) Event { return Event(e) })
	slices.SortStableFunc(r.Events, func(a, b Event) int { return cmp.Compare(a.Time, b.Time) })
	r.file.Events = nil
	return r.settleChannels(o)
}

func (r *Recording) settleChannels(o Options) error {
	asked, err := o.askedChannels()
	if err != nil {
		return err
	}
	if all := r.file.Channels; asked != nil && unlessNumbers(namesIn(r.file)) == nil && unlessNumbers(asked) != nil {
		signals := lists.Where(len(all), func(i int) bool { return all[i].Aside == "" || len(asked) == len(all) })
		if len(signals) != len(asked) {
			return problem.Option(option.Channels, o.Channels, "it has %d names for %d columns of signals", len(asked), len(signals))
		}
		for k, i := range signals {
			all[i].Name = asked[k]
		}
		asked = nil
	}
	tidyChannels(r.file.Channels)
	if o.Windowing != nil && o.Windowing.Channels != nil {
		asked = o.Windowing.Channels
	}
	if err := r.pickChannels(asked, o.DropChannels); err != nil {
		return err
	}
	if o.Rate != 0 && !sameRate(o.Rate, r.Rate) {
		return problem.Option(option.Rate, o.Rate, "the file's rate is %g Hz, and nothing is resampled; leave it out", r.Rate)
	}
	return nil
}

func (o Options) decodeRecording(path string, file *io.SectionReader) (*format.Recording, error) {
	switch other := formatForMNE(path, file); {
	case edf.Is(file):
		return edf.Open(path, file, o.EventColumn)
	case brainvision.Is(file) && o.EventColumn != "":
		return nil, problem.Option(option.EventColumn, o.EventColumn, "BrainVision's events are its markers; leave it out")
	case brainvision.Is(file):
		return brainvision.Open(path, file)
	case other != "":
		return nil, fmt.Errorf("this is %s, which is MNE's job: read it with mne.io.read_raw, and give the mne.io.Raw to the Python package's "+
			"SPDClassifier, or export it as EDF or BrainVision", other)
	case lists.HasFold([]string{".edf", ".bdf", ".vhdr", ".vmrk", ".eeg"}, filepath.Ext(path)):
		return nil, errors.New("it does not start as an EDF or BDF file or a BrainVision header does; copy it again, or name the .vhdr file")
	}
	head, err := samples.ReadHead(file)
	if err != nil && o.asksForRecording() && !holdsArrays(file) {
		return nil, err
	}
	if err != nil || !o.takesForRecording(path, head) {
		return nil, ErrNotARecording
	}
	text := samples.Options{Rate: o.Rate, EventColumn: o.EventColumn}
	if o.Windowing != nil {
		text.UsualRate = o.Windowing.Rate
	}
	return samples.Open(path, file, head, text)
}

// formatForMNE names a format of recordings that is not read here.
func formatForMNE(path string, file *io.SectionReader) string {
	switch {
	case format.StartsWith(file, "\x00\x00\x00\x64\x00\x00\x00\x1f"), strings.HasSuffix(path, ".fif.gz"):
		return "a FIF file"
	case format.StartsWith(file, "GDF 1", "GDF 2"):
		return "a GDF file"
	case format.StartsWith(file, "XDF:"):
		return "an XDF file"
	}
	return map[string]string{
		".set": "an EEGLAB file", ".fdt": "an EEGLAB file", ".fif": "a FIF file", ".gdf": "a GDF file", ".xdf": "an XDF file",
		".cnt": "a CNT file", ".snirf": "a SNIRF file",
	}[strings.ToLower(filepath.Ext(path))]
}

func (o Options) asksForRecording() bool { return o.Events != nil || o.EventColumn != "" }

// takesForRecording tells text with a sample to each row from text with a matrix, a triangle or a file to each.
func (o Options) takesForRecording(path string, head *samples.Head) bool {
	switch {
	case o.asksForRecording() || head.IsOpenBCI():
		return true
	case o.Axes != "" || o.Layout != "" || o.UnitDiagonal || o.FisherZ:
		return false
	case o.Rate == 0 && o.Window == [2]float64{} && o.Windowing == nil && !head.HasTime():
		return false
	}
	t, err := table.Read(head.File(), o.budget(), true)
	if err != nil {
		return true
	}
	namesFiles := t.FindHeader([]string{"file"}) >= 0 && lists.HasFold(t.Rows[t.FindHeader([]string{"file"})], "file")
	return !namesFiles && newReading(path, o).readText(t) != nil
}
