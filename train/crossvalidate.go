package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gomlx/compute"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/guard"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/models"
)

// ByGroups is the number of folds that holds out each group in turn.
const ByGroups = -1

// A Protocol says how to cross-validate. The zero value is five folds.
type Protocol struct {
	Folds int
	// Calibration recentres each held-out session on its first so many matrices, without their labels, and scores the rest.
	Calibration int
	// Permutations repeats everything that many times with shuffled labels, for a p-value.
	Permutations int
}

// A Validation scores every held-out prediction of the folds together.
type Validation struct {
	*Evaluation
	Protocol string `json:"protocol"` // in words
	Folds    []Fold `json:"folds"`
	// PValue is the share of shuffles, the true labels among them, that scored as well: in balanced accuracy, or R².
	PValue       Score `json:"p_value,omitzero"`
	Permutations int   `json:"permutations,omitempty"`
}

// A Fold is the scores of a model that never saw its rows.
type Fold struct {
	Scores
	Groups []string  `json:"groups,omitempty"`
	Winner Candidate `json:"winner"`
	// Summary is how the fold's model was trained.
	Summary *Summary `json:"-"`
}

// CrossValidate estimates how well Fit's model does on new data. All that Fit does, the search included, is
// repeated inside each fold, and no group is ever split.
func CrossValidate(ctx context.Context, be compute.Backend, set *dataset.Set, options Options, protocol Protocol) (_ *Validation, err error) {
	defer guard.Catch(&err)
	e, err := newEngine(be, options)
	if err != nil {
		return nil, err
	}
	defer e.close()
	x, _, err := e.admit(ctx, set)
	if err != nil {
		return nil, err
	}
	if protocol, err = e.settle(protocol, x); err != nil {
		return nil, err
	}
	advance := e.stage("cross-validating", protocol.Folds*(1+protocol.Permutations))
	e.Progress = nil // the folds' own stages would hide the whole
	result, err := e.validate(ctx, x, protocol, advance)
	if err != nil {
		return nil, err
	}
	result.Warnings = append(result.Warnings, e.warnings...)
	if result.Permutations = protocol.Permutations; protocol.Permutations > 0 {
		result.PValue, err = e.pValue(ctx, x, protocol, result.Scores, advance)
	}
	return result, err
}

// settle checks a protocol against the data, and decides the recentring.
func (e *engine) settle(p Protocol, x examples) (Protocol, error) {
	groups := len(x.groupRows())
	switch {
	case p.Calibration < 0 || p.Permutations < 0 || p.Folds < ByGroups || p.Folds == 1:
		return p, errors.New("--folds must be at least 2, and --calibration and --permutations positive")
	case groups == 0 && (p.Folds == ByGroups || p.Calibration > 0):
		return p, fmt.Errorf("%s: --folds groups and --calibration need two or more groups; name them with --groups, --groups-key or --group-column", x.Name())
	case p.Folds > x.Len() || groups > 0 && p.Folds > groups:
		return p, fmt.Errorf("%s has too few groups or matrices (%d) for %d folds; give fewer", x.Name(), cmp.Or(groups, x.Len()), p.Folds)
	case p.Folds == ByGroups:
		p.Folds = groups
	}
	p.Folds = len(x.folds(cmp.Or(p.Folds, defaultFolds)))
	if groups == 0 {
		e.warn(x.tinyClasses(p.Folds)...)
	} else {
		e.warn(x.tinyClasses(min(p.Folds, defaultFolds))...)
	}
	// A held-out group has no stored mean, so a recentred classifier serves only if the protocol gives it one.
	if e.Recenter == "auto" && groups > 0 {
		if e.Recenter = "off"; p.Calibration > 0 {
			e.Recenter = "on"
		}
	}
	_, err := e.triesRecentring(x)
	return p, err
}

func (e *engine) describe(p Protocol, x examples) string {
	text := fmt.Sprintf("%d folds of contiguous blocks of each class", p.Folds)
	switch {
	case x.groupRows() != nil:
		text = fmt.Sprintf("%d folds of whole groups", p.Folds)
	case x.class == nil:
		text = fmt.Sprintf("%d folds of contiguous blocks", p.Folds)
	}
	if e.searches() {
		text += ", with the search nested in each"
	}
	switch {
	case p.Calibration > 0 && e.Recenter == "on":
		return text + fmt.Sprintf("; calibration: each held-out session is recentred on its first %d matrices (never their labels), and the rest are scored", p.Calibration)
	case p.Calibration > 0:
		return text + fmt.Sprintf("; the first %d matrices of each held-out session are not scored, and nothing is recentred", p.Calibration)
	case e.Recenter == "on" && x.Recordings() != nil:
		return text + "; each new session is recentred on all its held-out matrices (never their labels), which a live system could not do"
	}
	return text + "; no held-out matrix is used to fit anything"
}

func (e *engine) validate(ctx context.Context, x examples, p Protocol, advance func()) (*Validation, error) {
	result, outputs, recentred := &Validation{Protocol: e.describe(p, x), PValue: noScore}, make([][]float64, x.Len()), 0
	answered := func(rows []int) []int {
		return slices.DeleteFunc(slices.Clone(rows), func(row int) bool { return outputs[row] == nil })
	}
	for _, held := range x.folds(p.Folds) {
		summary, count, err := e.runFold(ctx, x, held, p.Calibration, outputs)
		if err != nil {
			return nil, err
		}
		if rows := answered(held); len(rows) > 0 {
			result.Folds = append(result.Folds, Fold{x.subset(rows).scores(lists.Pick(outputs, rows)), distinct(lists.Pick(x.Groups, held)), summary.Winner, summary})
		}
		recentred += count
		advance()
	}
	rows := answered(lists.Range(0, x.Len()))
	if len(rows) == 0 {
		return nil, fmt.Errorf("%s: nothing is left to score; it needs more matrices, or a smaller --calibration", x.Name())
	}
	result.Evaluation = newEvaluation(x.subset(rows), lists.Pick(outputs, rows))
	result.Recentred = recentred
	return result, nil
}

var errOneLabel = errors.New("a fold would train on one label alone; cross-validation needs each class in two or more groups, or folds")

// runFold fills in the outputs of the held rows that are scored, and counts those that were recentred.
func (e *engine) runFold(ctx context.Context, x examples, held []int, calibration int, outputs [][]float64) (_ *Summary, recentred int, err error) {
	fitted := without(x.Len(), held)
	if x.alike(fitted) {
		return nil, 0, fmt.Errorf("%s: %w", x.Name(), errOneLabel)
	}
	conditioning, err := e.conditioningOf(ctx, x.subset(fitted))
	if err != nil {
		return nil, 0, err
	}
	m, summary, err := e.fit(ctx, x.subset(fitted), conditioning)
	if err != nil {
		return nil, 0, err
	}
	defer m.Close()
	names := lists.Pick(x.recordings(), held)
	for _, places := range partition(names) {
		rows, name := lists.Pick(held, places), names[places[0]]
		if len(rows) <= calibration {
			e.warn(fmt.Sprintf("the session %q has no matrices beyond the %d for calibration, and is not scored", name, calibration))
			continue
		}
		predictions, err := e.predictSession(ctx, m, x.Subset(rows[:cmp.Or(calibration, len(rows))]), x.Subset(rows[calibration:]), name)
		if err != nil {
			return nil, 0, err
		}
		for i, row := range rows[calibration:] {
			outputs[row] = predictions.Rows[i].Outputs
		}
		e.warn(predictions.Faults.Skipped()...)
		recentred += predictions.Recentred
	}
	return summary, recentred, nil
}

func (e *engine) predictSession(ctx context.Context, m *models.Model, calibration, scored *dataset.Set, name string) (*models.Predictions, error) {
	options := models.PredictOptions{SkipBad: true}
	if e.Recenter == "on" {
		if options.Group = name; !slices.Contains(m.Spec().Groups, name) {
			calibrated, warnings, err := m.Calibrate(ctx, calibration, options)
			if err != nil {
				return nil, err
			}
			defer calibrated.Close()
			m = calibrated
			e.warn(warnings...)
		}
	}
	return m.Predict(ctx, scored, options)
}
