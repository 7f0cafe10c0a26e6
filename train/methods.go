package train

// The methods paragraph. Every sentence is made from what was run, and none from what was only possible.

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/score"
	"github.com/spdrmlr/spdrmlr/internal/stage"
	"github.com/spdrmlr/spdrmlr/models"
)

type paragraph []string

func (p *paragraph) add(format string, args ...any) {
	*p = append(*p, fmt.Sprintf(format, args...)+".")
}

// inWords is like "a, b and c".
func inWords(items []string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " and " + items[len(items)-1]
}

func (c validating) methods(v *Validation) string {
	var p paragraph
	summaries := lists.Map(v.Folds, func(f Fold) *Summary { return f.Summary })
	p.describeData(c.study)
	p.describeModel(c.study, summaries)
	p.add("Performance was estimated by cross-validation, with every step fitted anew in each fold: %s", v.Protocol)
	p.describeIntervals(v.Evaluation)
	if v.Permutations > 0 {
		p.add("The p-value compares the %s with that of %d repetitions of the whole cross-validation on permuted labels (seed %d)",
			map[bool]string{true: "R²", false: "balanced accuracy"}[c.study.task.Regression], v.Permutations, c.options.Seed)
	}
	if v.ConfoundsOnly != nil {
		p.add("A penalised linear model of the confounds alone was scored on the same folds")
	}
	if v.Baselines != nil {
		p.describeBaselines(v.Baselines, c)
	}
	return strings.Join(p, " ")
}

func methodsOfEvaluation(spec models.Spec, e *Evaluation) string {
	var p paragraph
	p.describeData(e.view.study)
	if summary := summaryIn(spec); summary != nil {
		p.describeModel(e.view.study, []*Summary{summary})
		p.add("The model was trained on %d matrices, and nothing was fitted in scoring it", summary.Matrices)
	} else {
		p.add("The model was an SPDRMLR layer (%s) whose weights had been trained elsewhere", spec.Plain)
	}
	p.describeIntervals(e)
	return strings.Join(p, " ")
}

func (p *paragraph) describeData(s study) {
	const mostNamed = 10
	text := fmt.Sprintf("The data were %d matrices of %d×%[2]d", s.Len(), s.Size)
	if groups := len(lists.Distinct(s.Groups)); groups > 1 {
		text += fmt.Sprintf(" from %d groups", groups)
	}
	switch counts := s.task.Counts(s.Set); {
	case s.task.Regression:
		p.add("%s, with %s to be predicted", text, inWords(s.task.Outputs))
	case len(counts) > mostNamed:
		p.add("%s, in %d classes", text, len(counts))
	default:
		p.add("%s, in the classes %s", text, inWords(lists.Map(lists.Range(0, len(counts)), func(class int) string {
			return fmt.Sprintf("%s (%d)", s.task.Outputs[class], counts[class])
		})))
	}
	if w := s.Windowing; w != nil && len(w.Band)+len(w.Notch) > 0 {
		p.add("Trials were windows of %s by causal Butterworth filters of order 4", w)
	} else if w != nil {
		p.add("Trials were windows of %s", w)
	}
	estimates := map[dataset.Estimator]string{
		dataset.SCM: "sample covariance", dataset.OAS: "covariance with oracle approximating shrinkage", dataset.LWF: "Ledoit–Wolf covariance",
	}
	if s.Estimator != "" {
		p.add("Each trial gave its %s", estimates[s.Estimator])
	}
}

// describeModel takes one summary for each fold.
func (p *paragraph) describeModel(s study, summaries []*Summary) {
	first := summaries[0]
	if shrinkage := slices.Max(lists.Map(summaries, func(s *Summary) float64 { return s.Shrinkage })); shrinkage > 0 {
		p.add("Channels were scaled to unit mean power and, as some were singular, matrices were shrunk toward the identity by %.2g", shrinkage)
	} else {
		p.add("Channels were scaled to unit mean power")
	}
	if s.confounds != nil {
		p.add("The linear effects of %s were removed in the affine-invariant tangent space, by a regression on the training rows that "+
			"allowed for the labels as far as their effect stood out from noise", s.confounds)
	}
	method := map[models.Kind]string{
		models.RMLR:     "Riemannian multinomial logistic regression (RMLR; Chen et al., 2024) with an L2 penalty",
		models.PerClass: "Riemannian multinomial logistic regression with a hyperplane for each class (Chen et al., 2024)",
		models.SPDNet:   "an SPDNet under a Riemannian multinomial logistic regression (Chen et al., 2024)",
		models.MDM:      "the minimum distance to each class's Fréchet mean",
	}[first.Winner.Kind]
	if s.task.Regression {
		method = map[models.Kind]string{
			models.RMLR:   "tangent-space linear regression (after Chen et al., 2024) with an L2 penalty",
			models.SPDNet: "an SPDNet under a tangent-space linear regression (Chen et al., 2024)",
		}[first.Winner.Kind]
	}
	if slices.ContainsFunc(summaries, func(s *Summary) bool { return s.ClassWeight == balanced }) {
		method += ", with classes weighted to count equally"
	}
	p.add("The model was %s, as implemented in spdrmlr", method)
	p.describeChoice(summaries)
}

func (p *paragraph) describeChoice(summaries []*Summary) {
	winners := lists.Map(summaries, func(s *Summary) string { return s.Winner.String() })
	var tried []Candidate
	for _, s := range summaries {
		tried = slices.Concat(tried, s.Embeddings, s.Candidates, s.WithinGroups)
	}
	var searched []string
	for _, choice := range []struct {
		name string
		of   func(Candidate) string
	}{
		{"the embedding of trials", func(c Candidate) string { return cmp.Or(c.Embedding, stage.Plain) }},
		{"the metric", func(c Candidate) string { return string(c.Metric) }},
		{"the penalty", func(c Candidate) string { return fmt.Sprint(c.L2) }},
		{"recentring", func(c Candidate) string { return fmt.Sprint(c.Recentred) }},
		{"personal weights", func(c Candidate) string { return fmt.Sprint(c.Personal) }},
	} {
		if len(lists.Distinct(lists.Map(tried, choice.of))) > 1 {
			searched = append(searched, choice.name)
		}
	}
	usual := commonest(winners)
	if searched == nil {
		p.add("Its settings were fixed beforehand (%s)", winners[usual[0]])
		return
	}
	choice := fmt.Sprintf("the choice was %q", winners[usual[0]])
	if len(winners) > 1 {
		choice += fmt.Sprintf(" in %d of %d folds", len(usual), len(winners))
	}
	p.add("An inner validation on the training rows alone chose %s; %s", inWords(searched), choice)
}

func (p *paragraph) describeIntervals(e *Evaluation) {
	method := "a Bayesian bootstrap"
	if e.Confusion == nil {
		method = "a jackknife for R², and a Bayesian bootstrap for the absolute error"
	}
	p.add("The 95%% intervals are by %s, %s", method, e.Interval.Method)
}

func (p *paragraph) describeBaselines(baselines []Baseline, c validating) {
	names := map[string]string{
		nearestMean:  "the minimum distance to the mean (MDM)",
		tangentSpace: "logistic regression with C = 1 in the affine-invariant tangent space",
	}
	if c.study.task.Regression {
		names[tangentSpace] = "ridge regression with α = 1 in the affine-invariant tangent space"
	}
	fitted := "on plain covariances without recentring"
	if c.protocol.Split != byGroups && c.design.GroupRows() != nil {
		fitted += ", for each group by itself"
	}
	d := baselines[0].Difference
	p.add("On the same folds it was compared with %s, fitted %s, by two-sided Wilcoxon signed-rank tests of the %s over %d %s, "+
		"with no correction for multiple tests", inWords(lists.Map(baselines, func(b Baseline) string { return names[b.Name] })), fitted,
		score.Names[d.Of], d.Pairs, d.Over)
}
