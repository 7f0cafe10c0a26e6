package recording

// What a channel's numbers do, which tells a signal from a trigger, a counter or a dead electrode.

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
)

// A trace sums up a channel's samples as they pass.
type trace struct {
	samples, missing, railed int
	// changes counts the samples that differ from the one before, and rises those that are greater.
	changes, rises int
	// flickers counts the changes that directly follow two others. A signal has many, and a trigger next to none.
	flickers, streak int
	last             float64
	// largest is the greatest size of a sample, and travel the sum of the sizes of the changes.
	largest, travel float64
	// levels has the distinct values, until they are more than fewLevels.
	levels []float64
	hash   uint64

	// runs are the stretches of one value, with a missing sample as 0. They are let go once the channel proves to be a signal.
	runs      []run
	lacksRuns bool
	// words are the stretches of one text, and wordCells counts their cells.
	words     []run
	wordCells int
	// values has every sample of a channel that may be the clock, and the first many of one that may be an analogue trigger.
	values                []float64
	keepsValues, mayPulse bool
	// firstHole is the line of the first cell that holds no number.
	firstHole int
}

// A run is consecutive samples that have one value, or one word.
type run struct {
	start, length int
	value         float64
	word          string
}

const (
	// openingSamples are enough to see that a channel is a signal, so that the rest of it need not be read twice.
	openingSamples = 1024
	// fewLevels is the most codes that a trigger is taken to have. A speller has up to 40.
	fewLevels = 64
)

func (t *trace) see(samples []float64, rail float64, lines []int) {
	const enoughToPulse = 1 << 20
	if t.keepsValues || t.mayPulse && len(t.values) < enoughToPulse {
		t.values = append(t.values, samples...)
	}
	for i, value := range samples {
		if t.samples < openingSamples {
			t.hash = mix(t.hash, value)
		}
		if math.IsNaN(value - value) {
			if t.missing++; t.missing == 1 && lines != nil {
				t.firstHole = lines[i]
			}
			value = 0
		}
		if rail > 0 && math.Abs(value) > rail {
			t.railed++
		}
		if value != t.last || t.samples == 0 {
			t.change(value)
		} else if t.streak = 0; !t.lacksRuns {
			t.runs[len(t.runs)-1].length++
		}
		t.samples++
	}
}

func (t *trace) change(value float64) {
	if t.samples > 0 {
		t.changes, t.travel = t.changes+1, t.travel+math.Abs(value-t.last)
		if value > t.last {
			t.rises++
		}
		if t.streak++; t.streak > 2 {
			t.flickers++
		}
	}
	t.last, t.largest = value, max(t.largest, math.Abs(value))
	if len(t.levels) <= fewLevels && !slices.Contains(t.levels, value) {
		t.levels = append(t.levels, value)
	}
	const plainlyASignal = 256 // No trigger changes at so many samples running.
	if t.lacksRuns = t.lacksRuns || t.streak > plainlyASignal || len(t.runs) > 2*MaxEvents; t.lacksRuns {
		t.runs = nil
	} else {
		t.runs = append(t.runs, run{start: t.samples, length: 1, value: value})
	}
}

// hear takes a word at a sample. The same word at the next sample only makes its run longer.
func (t *trace) hear(text string, at int) {
	t.wordCells++
	if last := len(t.words) - 1; last >= 0 && t.words[last].word == text && t.words[last].start+t.words[last].length >= at {
		t.words[last].length = at + 1 - t.words[last].start
	} else if len(t.words) <= MaxEvents {
		t.words = append(t.words, run{start: at, length: 1, word: text})
	}
}

func (t *trace) isText() bool { return 2*t.wordCells > t.samples }

func (t *trace) isMostlyEmpty() bool { return 2*t.missing > t.samples }

// isLively holds for a channel that changes at a third of its samples or more. Even a quiet 8-bit EMG channel does.
func (t *trace) isLively() bool { return 3*t.changes > t.samples }

// counts holds for a channel that hardly ever falls, as a clock or a counter, which falls only where it starts again.
func (t *trace) counts() bool {
	const enough, risesToAFall = 20, 10 // Noise rises as often as it falls.
	return t.rises > enough && t.rises > risesToAFall*(t.changes-t.rises)
}

// steps holds for a channel that stays flat between its changes, and has few levels or changes rarely.
func (t *trace) steps() bool {
	const changesToAFlicker, rarely = 10, 20
	holds := changesToAFlicker*t.flickers <= t.changes && !t.lacksRuns
	return holds && (t.hasFewLevels() && !t.isLively() || rarely*t.changes <= t.samples)
}

func (t *trace) hasFewLevels() bool { return len(t.levels) <= fewLevels }

// Steps holds for some trials of one channel if they stay flat between a few levels, as a trigger does.
func Steps(trials [][]float64) bool {
	var t trace
	for i := 0; i < len(trials) && t.hasFewLevels(); i++ {
		t.see(trials[i], 0, nil)
	}
	return t.changes > 0 && t.hasFewLevels() && t.steps()
}

// Counts holds for values that hardly ever fall, as a clock's or a counter's.
func Counts(values []float64) bool {
	var t trace
	t.see(values, 0, nil)
	return t.counts()
}

var errSeenEnough = errors.New("the survey has seen enough")

// survey returns a trace of each channel. It reads the opening of all, and the whole of those that this leaves in doubt.
func (r *Recording) survey(chosen int) ([]*trace, error) {
	traces := lists.Map(r.Channels, func(Channel) *trace { return &trace{} })
	isClockless, isOdd := r.Segments == nil, r.oddOnesOut()
	for _, channels := range lists.Partition(lists.Map(r.Channels, func(c Channel) float64 { return c.Rate })) {
		if err := r.trace(channels, traces, openingSamples); err != nil {
			return nil, err
		}
		doubtful := lists.Keep(channels, func(i int) bool {
			c, t := r.Channels[i], traces[i]
			mayBeClock := isClockless && (IsTimeName(c.Name) || c.Type == CounterType || t.counts())
			isSignal := t.isLively() && !t.counts() && !t.isMostlyEmpty() && c.Rail == 0 && !c.IsTrigger()
			if isSignal && !isOdd[i] && i != chosen && !mayBeClock && (i > 0 || !isClockless) { // Some channel must count a table's rows.
				return false
			}
			traces[i] = &trace{keepsValues: mayBeClock, mayPulse: isOdd[i]}
			return true
		})
		if doubtful == nil {
			continue
		}
		if err := r.trace(doubtful, traces, math.MaxInt); err != nil {
			return nil, err
		}
	}
	return traces, nil
}

// trace shows the traces of some channels their first samples.
func (r *Recording) trace(channels []int, traces []*trace, most int) error {
	seen := 0
	err := r.Read(channels, func(p Piece) error {
		count := min(len(p.Samples[0]), most-seen)
		for k, channel := range channels {
			traces[channel].see(p.Samples[k][:count], r.Channels[channel].Rail, p.Lines)
		}
		for _, word := range p.Words {
			if word.At <= count {
				traces[channels[word.Channel]].hear(word.Text, seen+word.At)
			}
		}
		seen += count
		return lists.Either(seen == most, errSeenEnough, nil)
	})
	if errors.Is(err, errSeenEnough) {
		return nil
	}
	return cmp.Or(err, lists.Either(seen == 0, errors.New("it has no whole row of samples; copy or export it again"), nil))
}

func mix(hash uint64, value float64) uint64 {
	const golden = 0x9e3779b97f4a7c15
	hash = (hash ^ math.Float64bits(value)) * golden
	return hash ^ hash>>32
}

// checksum covers the opening of every channel, and the length. Model files hold it, so it must never change.
func checksum(traces []*trace, seconds float64) string {
	sum := mix(0, math.Round(seconds))
	for _, t := range traces {
		sum = mix(sum^t.hash, 1)
	}
	return fmt.Sprintf("%016x", sum)
}
