package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gomlx/compute/dtypes"
	"github.com/spf13/cobra"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/fit/plan"
	"github.com/spdrmlr/spdrmlr/internal/fit/task"
	"github.com/spdrmlr/spdrmlr/internal/front/flagset"
	"github.com/spdrmlr/spdrmlr/models"
	"github.com/spdrmlr/spdrmlr/train"
)

func inspectCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "inspect DATA...|MODEL",
		Short: "Show how a data file is read, or what a model holds",
		Args:  takes(1, many),
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) > 1 || isFolder(args[0]) {
				return a.inspectData(command.Context(), args)
			}
			spec, err := models.ReadSpec(args[0])
			if errors.Is(err, models.ErrNotAModel) {
				return a.inspectData(command.Context(), args)
			}
			if err != nil {
				return err
			}
			a.ignoreAllBut("a model file is read without options", "json")
			return a.inspectModel(spec)
		},
	}
	a.jsonFlag(command.Flags())
	flagset.Spans(command.Flags(), &a.reading)
	flagset.Data(command.Flags(), &a.reading, &a.predicting.SkipBad)
	return command
}

type count struct {
	Name  string `json:"name"`
	Count int    `json:"count"`
}

// counted returns how often each name occurs, in the order in which the names first appear.
func counted(names []string) []count {
	return lists.Map(lists.Partition(names), func(rows []int) count { return count{names[rows[0]], len(rows)} })
}

func (c count) String() string { return fmt.Sprintf("%s (%d)", c.Name, c.Count) }

type badMatrix struct {
	Index  int    `json:"index"`
	Reason string `json:"reason"`
}

type dataJSON struct {
	Kind      string            `json:"kind"`
	Read      []string          `json:"read"`
	Matrices  int               `json:"matrices"`
	Size      int               `json:"size"`
	Precision float64           `json:"precision"`
	Estimator dataset.Estimator `json:"estimator,omitempty"`
	Channels  []string          `json:"channels,omitempty"`
	Classes   []count           `json:"classes"`
	Groups    []count           `json:"groups"`
	Unused    []string          `json:"unused"`

	Windowing  *dataset.Windowing `json:"windowing,omitempty"`
	Spans      int                `json:"spans,omitempty"`
	Recordings []recordingJSON    `json:"recordings,omitempty"`

	// Scale is the mean power of the weakest and the strongest channel, and Rank the lowest and the highest.
	Scale           [2]float64  `json:"scale"`
	Rank            [2]int      `json:"rank"`
	ConditionNumber train.Score `json:"condition,omitzero"`
	Shrinkage       float64     `json:"shrinkage"`
	Bad             []badMatrix `json:"bad"`
	Warnings        []string    `json:"warnings"`
}

func (a *app) inspectData(ctx context.Context, paths []string) error {
	recordings, err := dataset.OpenRecordings(paths, a.reading)
	switch {
	case err != nil && !errors.Is(err, dataset.ErrNotARecording):
		return err
	case err == nil && !a.canCut(recordings[0]):
		used := []string{"json", "channels", "drop-channels", "rate", "event-column", "event-file"}
		if slices.Contains([]string{"npz", "MATLAB"}, strings.Fields(recordings[0].Format + " -")[0]) {
			used = append(used, "x-key", "y-key")
		}
		a.ignoreAllBut("nothing is cut without --window, and --events or --every", used...)
		return a.inspectRecordings(recordings)
	}
	a.ignore("inspect lists the bad rows in any case", "skip-bad")
	var set *dataset.Set
	err = a.readWhileOpeningBackend(func() (err error) {
		if recordings == nil {
			set, err = dataset.OpenAll(paths, a.reading)
		} else {
			set, err = dataset.Cut(recordings, a.reading)
		}
		return err
	})
	if err != nil {
		return err
	}
	a.ignoreForMatrices(set)
	if set.Bytes() < cmp.Or(a.reading.MaxMemory, dataset.DefaultMaxMemory())/4 { // Duplicates are found only in memory.
		if set, err = set.Load(); err != nil {
			return err
		}
	}
	inspector := models.NewInspector(a.be, dtypes.Float64, 1)
	found, err := inspector.Inspect(ctx, set)
	if err != nil {
		return err
	}
	d := a.describeData(set, found)
	d.Windowing, d.Recordings = set.Windowing, lists.Map(recordings, describeRecording)
	d.Spans = len(lists.Distinct(task.Spans(set)))
	if a.json {
		return a.printJSON(d)
	}
	a.printRecordings(d.Recordings)
	a.printData(set.Name(), d, len(found.Conditioning.Kept))
	return nil
}

// canCut reports whether the flags say enough to cut a recording into trials.
func (a *app) canCut(r *dataset.Recording) bool {
	o := a.reading
	return o.Window != [2]float64{} && (o.Events != nil || o.Every > 0 || o.Labels+o.LabelColumn != "" || r.Covariates != nil)
}

func (a *app) describeData(set *dataset.Set, found *models.Inspection) dataJSON {
	c := found.Conditioning
	d := dataJSON{
		Kind: "data", Read: set.Notes, Matrices: set.Len(), Size: set.Size, Precision: set.Precision(), Estimator: set.Estimator,
		Channels: set.Channels, Classes: counted(set.Labels), Groups: counted(set.Groups), Unused: append([]string{}, set.Unused...),
		Scale:           [2]float64{math.Pow(slices.Max(c.Scale), -2), math.Pow(slices.Min(c.Scale), -2)},
		Rank:            [2]int{min(c.Rank, found.HighestRank), found.HighestRank},
		ConditionNumber: train.Score(found.ConditionNumber), Shrinkage: c.Shrinkage, Bad: []badMatrix{},
	}
	warnings := slices.Concat(set.Warnings, found.Remedies, plan.Advice(set))
	for _, fault := range found.Faults {
		d.Bad = append(d.Bad, badMatrix{set.Place(fault.Row), fault.Error()})
	}
	switch {
	case len(d.Bad) == set.Len():
		warnings = append(warnings, "it would stop, as every matrix is bad")
	case len(d.Bad) > 0:
		warnings = append(warnings, "it would stop at the bad matrices, unless --skip-bad leaves them out")
	}
	d.Warnings = append([]string{}, warnings...)
	return d
}

func (a *app) printData(path string, d dataJSON, kept int) {
	a.say("%s: %d matrices of %d×%[3]d%s", path, d.Matrices, d.Size,
		lists.Either(d.Spans > 0, fmt.Sprintf(", along %d spans", d.Spans), ""))
	ranks := strings.Join(lists.Map(slices.Compact(d.Rank[:]), strconv.Itoa), " to ")
	a.printRows([][]string{
		{"read as", strings.Join(d.Read, "; ")},
		{"classes", listed(d.Classes)},
		{"groups", listed(d.Groups)},
		{"channel names", listed(d.Channels)},
		{"unused keys and columns", listed(d.Unused)},
		{"scale", fmt.Sprintf("the channels' mean power is %.3g to %.3g, stored to a precision of %.1g",
			d.Scale[0], d.Scale[1], d.Precision)},
		{"rank", fmt.Sprintf("%s of %d", ranks, kept)},
		{"condition", fmt.Sprintf("%.3g, the median once each channel has unit power", d.ConditionNumber)},
		{"bad matrices", fmt.Sprint(len(d.Bad))},
	})
	for _, bad := range d.Bad {
		a.say("    %s", bad.Reason)
	}
	a.say("What train would do:\n  - scale each channel to unit mean power")
	for _, warning := range d.Warnings {
		a.say("  - %s", warning)
	}
}
