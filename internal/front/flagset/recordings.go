package flagset

// The flags for recordings and for live answers.

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/models"
)

func recordingFlags(flags *pflag.FlagSet, o *dataset.Options) {
	flags.Func("events", "the `EVENTS` to cut at, with their labels, as in T1=left,T2=right", func(text string) error {
		o.Events = append(o.Events, strings.Split(text, ",")...)
		return nil
	})
	flags.Func("window", "the `START,END` of a trial, in seconds from its event", func(text string) (err error) {
		o.Window, err = risingPair(text, "0.5,3.5")
		return err
	})
	flags.Func("band", "a causal band-pass from `LOW,HIGH` Hz; repeat it for a filter bank", func(text string) error {
		band, err := risingPair(text, "8,30")
		o.Band = append(o.Band, band)
		return err
	})
	flags.Func("notch", "remove mains noise at `HZ`; list several frequencies with commas", func(text string) error {
		notches := numbersIn(text)
		if o.Notch = append(o.Notch, notches...); notches == nil {
			return errors.New("give a frequency, such as 50")
		}
		return nil
	})
	flags.Func("rate", "the sampling rate in `HZ`, for arrays and text files that do not state it", positive(&o.Rate))
	flags.Func("resample", "resample the signals to `HZ`, so that recordings may differ in rate", positive(&o.Resample))
	flags.StringVar(&o.EventFile, "event-file", "", "a `FILE` with a recording's events: a table of onset, duration and label, or an EDF")
	flags.StringVar(&o.EventColumn, "event-column", "",
		"the `COLUMN`, channel or key that holds the events (default one named like a trigger, or in a table of events trial_type)")
}

// numbersIn is nil unless all between the commas are finite numbers.
func numbersIn(text string) (numbers []float64) {
	for _, word := range lists.Map(strings.Split(text, ","), strings.TrimSpace) {
		number, err := strconv.ParseFloat(word, 64)
		if err != nil || math.IsNaN(number-number) {
			return nil
		}
		numbers = append(numbers, number)
	}
	return numbers
}

func risingPair(text, example string) ([2]float64, error) {
	ends := numbersIn(text)
	if len(ends) != 2 || ends[0] >= ends[1] {
		return [2]float64{}, errors.New("give two numbers, the lower first, as in " + example)
	}
	return [2]float64(ends), nil
}

func positive(value *float64) func(string) error {
	return func(text string) (err error) {
		if *value, err = strconv.ParseFloat(text, 64); err != nil || !(*value > 0) {
			return errors.New("give a positive number")
		}
		return nil
	}
}

// Spans adds the flag of the commands that cut windows along spans. The others answer all along by the flag of that name in Live.
func Spans(flags *pflag.FlagSet, o *dataset.Options) {
	flags.Func("every", "cut a window every so many `SECONDS` along each labelled span or recording", positive(&o.Every))
}

// Live adds the flags of a stream, or of a recording that is replayed.
func Live(flags *pflag.FlagSet, o *models.StreamOptions) {
	flags.Func("every", "classify the latest window every so many `SECONDS` (default as in training)",
		positive(&o.Every))
	flags.Func("reject", "mark a window that lies `Z` standard deviations from the training data as rejected (default "+
		strconv.FormatFloat(models.DefaultReject, 'g', -1, 64)+")", positive(&o.Reject))
	flags.Func("adapt", "follow drift, by recentring on the mean of about the last `SECONDS`", positive(&o.Adapt))
	flags.Func("smooth", "average the answers of the last `SECONDS`", positive(&o.Smooth))
}
