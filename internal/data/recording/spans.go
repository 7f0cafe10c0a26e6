package recording

// Seams and bad spans, and reading the samples around them.

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
)

// NewSegment names the place where recording went on after a pause.
const NewSegment = "New Segment"

// BrainVision puts a marker's type and a slash before its description.
var (
	seamName = regexp.MustCompile(`(?i)^` + NewSegment + `(/|$)|(^|/)((bad|edge)[ _])?boundary$`)
	badName  = regexp.MustCompile(`(^|/)(BAD|(?i:bad($|[^a-z])))`)
)

func (s Span) isSeam() bool { return seamName.MatchString(s.Name) }

// IsBad holds for a span that no window may touch, such as MNE's BAD_muscle or BrainVision's Bad Interval.
func (s Span) IsBad() bool { return badName.MatchString(s.Name) && !s.isSeam() }

// IsEvent holds for all but seams and bad spans.
func (s Span) IsEvent() bool { return !s.isSeam() && !s.IsBad() }

// ReplaceEvents is for a source that has a list of events apart from its samples. It removes the annotations, but not the bad spans
// and the seams, and keeps the trigger channels from adding events.
func (r *Recording) ReplaceEvents() {
	r.Spans, r.eventsAreListed = slices.DeleteFunc(r.Spans, Span.IsEvent), true
}

func namesOf(spans []Span) []string { return lists.Map(spans, func(s Span) string { return s.Name }) }

// splitAtSeams starts a new segment at each, and takes them from among the spans.
func (r *Recording) splitAtSeams() {
	rate := r.fastestRate()
	seams := lists.Map(lists.Keep(r.Spans, Span.isSeam), func(s Span) float64 { return math.Round(s.Time*rate) / rate })
	slices.Sort(seams)
	r.Spans = lists.Keep(r.Spans, func(s Span) bool { return !s.isSeam() })
	var split []Segment
	for _, s := range r.Segments {
		end := s.Start + s.Seconds
		for ; len(seams) > 0 && seams[0] < end-0.5/rate; seams = seams[1:] {
			if seams[0] > s.Start+0.5/rate {
				split, s = append(split, Segment{s.Start, seams[0] - s.Start}), Segment{seams[0], end - seams[0]}
			}
		}
		split = append(split, s)
	}
	if r.Segments = split; len(split) > 1 {
		r.Note("gaps, which no window or filter crosses: %d", len(split)-1)
	}
}

// withoutRepeats keeps one of the events that have one name and lie within a sample, as an annotation and its trigger do.
// The spans are in the order of their times.
func withoutRepeats(spans []Span, rate float64) (kept []Span) {
	latest := map[string]int{}
	for _, s := range spans {
		if at, seen := latest[s.Name]; seen && coincide(kept[at], s, rate) {
			kept[at].Duration = max(kept[at].Duration, s.Time+s.Duration-kept[at].Time)
			continue
		}
		latest[s.Name], kept = len(kept), append(kept, s)
	}
	return kept
}

// coincide allows for a sample of rounding.
func coincide(earlier, later Span, rate float64) bool { return (later.Time-earlier.Time)*rate < 1.5 }

// timeline returns the function that gives a stored sample's time, with the gaps before it.
func (r *Recording) timeline(rate float64) func(sample int) float64 {
	firsts := []int{0}
	for _, s := range r.Segments[:len(r.Segments)-1] {
		firsts = append(firsts, firsts[len(firsts)-1]+int(math.Round(s.Seconds*rate)))
	}
	return func(sample int) float64 {
		at := sort.SearchInts(firsts, sample+1) - 1
		return (math.RoundToEven(r.Segments[at].Start*rate) + float64(sample-firsts[at])) / rate
	}
}

// samples returns the first that the span covers, and the one after its last. An instant covers one.
func (s Span) samples(rate float64) (first, end int) {
	first = int(math.Round(s.Time * rate))
	return first, max(first+1, int(math.Round(min(s.Time+s.Duration, MaxSeconds)*rate)))
}

// A badSpanError goes on from "the window".
type badSpanError string

func (name badSpanError) Error() string {
	return fmt.Sprintf("overlaps a span marked %q", string(name))
}

// Blame returns the bad span that a window of samples overlaps, as the reason why it is lost, or else the reason that is given.
func Blame(reason error, bad []Span, rate float64, first, length int) error {
	for i := 0; i < len(bad) && reason != nil; i++ {
		if from, to := bad[i].samples(rate); from < first+length && first < to {
			return badSpanError(bad[i].Name)
		}
	}
	return reason
}

// EachPiece calls use with consecutive samples of the matched channels. Those of the bad spans are missing, so that no artefact rings
// on in a filter. gap is −1 where a piece follows the last without a break, and otherwise counts the samples that lack between them.
func (r *Recording) EachPiece(m Match, bad []Span, use func(gap int, samples [][]float64) error) error {
	walk := segmentWalk{segments: r.Segments, rate: r.Channels[m.Rows[0]].Rate}
	return r.Read(m.Rows, func(p Piece) error {
		if at := slices.IndexFunc(p.Words, func(w Word) bool { return !w.IsOwnRow }); at >= 0 {
			w := p.Words[at]
			return fmt.Errorf("line %d, column %q: %q is not a number; correct it, or remove the line", p.Lines[w.At],
				r.Channels[m.Rows[w.Channel]].Name, w.Text)
		}
		for i, factor := range m.Factors {
			if factor != 1 {
				floats.Scale(factor, p.Samples[i])
			}
		}
		for from := 0; from < len(p.Samples[0]); {
			gap, count := walk.take(len(p.Samples[0]) - from)
			part := lists.Map(p.Samples, func(channel []float64) []float64 { return channel[from : from+count] })
			blank(part, walk.now-count, bad, walk.rate)
			if err := use(gap, part); err != nil {
				return err
			}
			from += count
		}
		return nil
	})
}

// blank marks the bad samples as missing, among those from a start on.
func blank(samples [][]float64, start int, bad []Span, rate float64) {
	for _, span := range bad {
		first, end := span.samples(rate)
		for t := max(first-start, 0); t < min(end-start, len(samples[0])); t++ {
			for _, channel := range samples {
				channel[t] = math.NaN()
			}
		}
	}
}

// A segmentWalk follows the samples through the segments.
type segmentWalk struct {
	segments []Segment // those that are yet to start
	rate     float64
	// now is the next sample's place in time, and end that of the current segment's end.
	now, end int
}

// take returns how many of the next samples lie in one segment, and the gap before them.
func (w *segmentWalk) take(most int) (gap, count int) {
	gap = -1
	for w.now == w.end && len(w.segments) > 0 {
		start := max(w.now, int(math.RoundToEven(w.segments[0].Start*w.rate)))
		if start > 0 {
			gap = max(gap, 0) + start - w.now
		}
		w.now, w.end = start, start+int(math.Round(w.segments[0].Seconds*w.rate))
		w.segments = w.segments[1:]
	}
	if count = most; len(w.segments) > 0 {
		count = min(most, w.end-w.now)
	}
	w.now += count
	return gap, count
}
