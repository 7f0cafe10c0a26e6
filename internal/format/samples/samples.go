// Package samples reads a recording that is text, with a sample to each row: a plain table, or what the programs of OpenBCI and Muse
// write. It passes over the file once for the events and the clock, and again whenever the samples are asked for.
package samples

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/format"
	"github.com/spdrmlr/spdrmlr/internal/format/table"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/option"
	"github.com/spdrmlr/spdrmlr/internal/problem"
)

// Options are what a file may leave unsaid.
type Options struct {
	// Rate is the user's, which the file must agree with, and UsualRate serves a file that has none.
	Rate, UsualRate float64
	EventColumn     string
}

type reader struct {
	*Head
	Options
	format.Recording
	path         string
	decimalComma bool
	signals      []int
	triggers     []*trigger
	clockColumn  int // or −1
	clock        clock
	count        int // of the samples
	// For each column: whether it has left its first value, and in how many rows it is at the end of OpenBCI's range.
	varies []bool
	railed []int
}

// A trigger is a column whose changes are events.
type trigger struct {
	column int
	last   string
	names  []string
	rows   []int
}

// Open reads all but the samples.
func Open(path string, file *io.SectionReader, head *Head, o Options) (*format.Recording, error) {
	r := &reader{Head: head, Options: o, path: path}
	r.Format, r.Read = "text", r.read
	r.sortColumns()
	triggers, err := r.eventColumns(o.EventColumn)
	if err != nil {
		return nil, err
	}
	r.triggers = lists.Map(triggers, func(column int) *trigger { return &trigger{column: column} })
	r.signals = lists.Where(len(r.names), func(i int) bool { return r.Channels[i].Aside == "" })
	if r.signals == nil {
		return nil, fmt.Errorf("none of its columns %s is a signal", lists.Quote(r.names))
	}
	if err := cmp.Or(r.findDecimalMark(), r.survey(file)); err != nil {
		return nil, err
	}
	r.setAsideDeadChannels()
	rate, gaps, err := r.findRate()
	if err != nil {
		return nil, err
	}
	r.clock = nil
	return &r.Recording, r.place(rate, gaps)
}

func (r *reader) findDecimalMark() (err error) {
	var marks table.Marks
	for _, column := range r.signals {
		for _, cell := range r.cells(column) {
			marks.See(cell)
		}
	}
	r.decimalComma, err = marks.DecimalComma(r.separator != ',')
	return err
}

// eachRow hands over the rows of samples, and those that hold only an event. It returns the line of a last row that is cut short.
func (r *reader) eachRow(file *io.SectionReader, use func(line int, cells []string, isSample bool) error) (cut int, err error) {
	needed := 1 + max(slices.Max(r.signals), r.clockColumn)
	usual := len(r.rows[len(r.rows)/2])
	isFilled := func(cell string) bool { return cell != "" }
	err = table.Scan(file, r.separator, func(line int, cells []string) error {
		switch {
		case line < r.firstLine || isComment(cells):
			return nil
		case cut > 0:
			return fmt.Errorf("line %d has too few columns; a cell is missing, or the file was joined from pieces", cut)
		case len(cells) < max(needed, min(usual, len(r.names))-len(r.triggers)):
			cut = line
			return nil
		case slices.ContainsFunc(cells[min(len(cells), len(r.names)):], isFilled):
			return fmt.Errorf("line %d has %d columns where the first has %d: a cell holds an unquoted %q",
				line, len(cells), len(r.names), r.separator)
		}
		hasSignal := slices.ContainsFunc(r.signals, func(column int) bool { return cells[column] != "" })
		hasEvent := slices.ContainsFunc(r.triggers, func(t *trigger) bool { return t.nameIn(cells) != "" })
		return use(line, cells, hasSignal || !hasEvent)
	})
	return cut, err
}

// survey finds all that the samples' rows say besides.
func (r *reader) survey(file *io.SectionReader) error {
	r.clockColumn = slices.IndexFunc(lists.Range(0, len(r.names)), func(i int) bool {
		cells := r.cells(i)
		return r.Channels[i].Aside == aTime && 2*lists.Count(lists.Map(cells, stampOf), math.IsNaN) < len(cells)
	})
	if r.IsOpenBCI() { // whose stamps are those of the computer, and say nothing of lost samples
		r.clockColumn = 0
	}
	r.varies, r.railed = make([]bool, len(r.names)), make([]int, len(r.names))
	var first []string
	cut, err := r.eachRow(file, func(line int, cells []string, isSample bool) error {
		for _, t := range r.triggers {
			t.see(cells, r.count)
		}
		if !isSample {
			return nil
		}
		if r.count++; first == nil {
			first = slices.Clone(cells)
		}
		for _, column := range r.signals {
			r.varies[column] = r.varies[column] || cells[column] != first[column]
			if r.Format == "OpenBCI" && math.Abs(stampOf(cells[column])) > railOfOpenBCI {
				r.railed[column]++
			}
		}
		return r.takeStamp(line, cells)
	})
	if cut > 0 && err == nil {
		r.Warn("its last line, %d, is cut short, and is left out", cut)
	}
	if r.count == 0 && err == nil {
		return fmt.Errorf("it has no whole row of samples: %w", format.ErrTruncated)
	}
	return err
}

// railOfOpenBCI is just within the ±187,500 µV of a Cyton at its usual gain.
const railOfOpenBCI = 187_400

func (r *reader) takeStamp(line int, cells []string) error {
	if r.clockColumn < 0 {
		return nil
	}
	stamp := stampOf(cells[r.clockColumn])
	if math.IsNaN(stamp - stamp) {
		return fmt.Errorf("line %d, %s: %q is no time; correct it, or remove the line", line, r.describe(r.clockColumn), cells[r.clockColumn])
	}
	r.clock = append(r.clock, stamp)
	return nil
}

// nameIn is empty for a row in which nothing happens.
func (t *trigger) nameIn(cells []string) string {
	if t.column >= len(cells) || cells[t.column] == "0" || table.IsMissing(cells[t.column]) {
		return ""
	}
	name := cells[t.column]
	if value, isNumber := table.Parse(name, true); isNumber {
		name = format.Word(value, format.Epsilon64)
	}
	if name == "0" {
		return ""
	}
	return name
}

// see takes a name that stands in several rows running as one event, at the first.
func (t *trigger) see(cells []string, row int) {
	name := t.nameIn(cells)
	if name != "" && name != t.last && len(t.rows) <= format.MaxEvents {
		t.names, t.rows = append(t.names, name), append(t.rows, row)
	}
	t.last = name
}

func (r *reader) setAsideDeadChannels() {
	for _, column := range r.signals {
		switch c := &r.Channels[column]; {
		case 2*r.railed[column] > r.count:
			c.Aside = "railed"
		case !r.varies[column]:
			c.Aside = "flat"
		default:
			continue
		}
		r.Warn("the channel %q is %s", r.Channels[column].Name, r.Channels[column].Aside)
	}
}

// findRate believes the user, then the header, then the stamps. Any two that there are must agree.
func (r *reader) findRate() (rate float64, gaps []gap, err error) {
	if stated := r.rate(); stated > 0 && r.Rate > 0 && stated != r.Rate {
		return 0, nil, problem.Option(option.Rate, r.Rate, "the file's header says %s; leave it out", hertz(stated))
	}
	rate = cmp.Or(r.Rate, r.rate())
	if r.IsOpenBCI() {
		gaps = r.clock.counterGaps()
	} else if r.clockColumn >= 0 {
		if rate, gaps, err = r.rateOfClock(rate); err != nil {
			return 0, nil, fmt.Errorf("%s: %w", r.describe(r.clockColumn), err)
		}
	}
	if rate == 0 && r.UsualRate > 0 {
		r.Warn("it does not say its rate, which is taken to be the model's %s; %s gives it", hertz(r.UsualRate), option.Rate)
	}
	if rate = cmp.Or(rate, r.UsualRate); rate == 0 {
		return 0, nil, problem.Option(option.Rate, nil, "give the samples to a second, as neither a header nor time stamps in a known unit do")
	}
	return rate, gaps, nil
}

// rateOfClock returns the given rate if there is one, and 0 for stamps in a unit that is not known.
func (r *reader) rateOfClock(given float64) (float64, []gap, error) {
	period, gaps, err := r.clock.read()
	if err != nil {
		return 0, nil, err
	}
	measured := r.clock.perSecond(r.names[r.clockColumn], r.units[r.clockColumn], period) / period
	switch {
	case given > 0 && !agreesWith(period, given) && measured > 0:
		return 0, nil, fmt.Errorf("the time stamps show %s, and not %s; correct %s, or remove that column",
			hertz(usualRate(measured)), hertz(given), option.Rate)
	case given > 0 || measured == 0:
		return given, gaps, nil
	}
	r.Notes = append(r.Notes, "the rate from the time stamps")
	return usualRate(measured), gaps, nil
}

// place turns rows into times.
func (r *reader) place(rate float64, gaps []gap) error {
	for i := range r.Channels {
		r.Channels[i].Rate = rate
	}
	firstRows, lacking := []int{0}, []int{0} // of each segment; the samples that lack before it
	for _, g := range gaps {
		firstRows, lacking = append(firstRows, g.row), append(lacking, lacking[len(lacking)-1]+g.lacks)
	}
	for i, end := range append(firstRows[1:len(firstRows):len(firstRows)], r.count) {
		r.Segments = append(r.Segments, format.Segment{Start: float64(firstRows[i]+lacking[i]) / rate, Seconds: float64(end-firstRows[i]) / rate})
	}
	used := lists.Keep(r.triggers, func(t *trigger) bool { return t.rows != nil })
	if len(used) > 1 {
		return problem.Option(option.EventColumn, nil, "choose among the columns %s, which all hold events",
			lists.Quote(lists.Map(used, func(t *trigger) string { return r.names[t.column] })))
	}
	for _, t := range used {
		r.Notes = append(r.Notes, "events from the "+r.describe(t.column))
		for i, row := range t.rows {
			after, _ := slices.BinarySearch(firstRows, row+1)
			if err := r.AddEvent(t.names[i], float64(row+lacking[after-1])/rate); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *reader) read(channels []int, use func(piece [][]float64) error) error {
	length := format.PieceLength(len(channels))
	piece := format.NewPiece(len(channels), length)
	err := format.WithFile(r.path, func(file *io.SectionReader) error {
		_, err := r.eachRow(file, func(line int, cells []string, isSample bool) error {
			if !isSample {
				return nil
			}
			if err := r.appendSample(piece, channels, line, cells); err != nil || len(piece[0]) < length {
				return err
			}
			defer format.EmptyPiece(piece)
			return use(piece)
		})
		return err
	})
	if err != nil {
		return err
	}
	return use(piece)
}

func (r *reader) appendSample(piece [][]float64, channels []int, line int, cells []string) error {
	for i, column := range channels {
		cell := ""
		if column < len(cells) {
			cell = cells[column]
		}
		value, isNumber := table.Parse(cell, r.decimalComma)
		if !isNumber && !table.IsMissing(cell) {
			return fmt.Errorf("line %d, %s: %q is not a number; correct it, or remove the line", line, r.describe(column), cell)
		}
		piece[i] = append(piece[i], value)
	}
	return nil
}
