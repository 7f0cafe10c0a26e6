package explain

// The methods paragraph. Every sentence is made from what was run, and none from what was only possible.

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/fit/head"
	"github.com/spdrmlr/spdrmlr/internal/fit/member"
	"github.com/spdrmlr/spdrmlr/internal/fit/plan"
	"github.com/spdrmlr/spdrmlr/internal/fit/search"
	"github.com/spdrmlr/spdrmlr/internal/stats/score"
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

// Methods are the facts that the paragraph is made of.
type Methods struct {
	Rows plan.Study
	// Fits has one for each fold, or the one model's. It is empty for a model whose weights are Imported, which names its architecture.
	Fits     []Fit
	Imported string
	// Intervals says what they are over, and TrialIntervals the same for the second set, if there is one.
	Intervals, TrialIntervals string

	// The rest is a validation's.

	Protocol         string
	Permutations     int
	Seed             uint64
	HasConfoundsOnly bool
	Comparison       *Comparison
}

// A Fit is how one model was trained.
type Fit struct {
	Winner search.Settings
	Name   string
	// Members has the kinds of the winner's, and MembersTried counts those that it was chosen from.
	Members      []string
	MembersTried int
	// FixedL2 is nil unless the penalty was given.
	FixedL2 *float64
	// Tried has all the candidates that were scored.
	Tried      []search.Settings
	Rows       int
	Shrinkage  float64
	IsBalanced bool
	// ClassWeights is empty unless the user has listed them.
	ClassWeights string
}

// A Comparison is that with the baselines.
type Comparison struct {
	Embedding      string
	IsForEachGroup bool
	// Score is a key of score.Names. It was paired over so many Pairs of Units.
	Score, Units string
	Pairs        int
}

// String returns the paragraph.
func (m Methods) String() string {
	var p paragraph
	p.describeData(m.Rows)
	if m.Fits == nil {
		p.add("The model was an SPDRMLR layer (%s) whose weights had been trained elsewhere", m.Imported)
	} else {
		p.describeModel(m.Rows, m.Fits)
	}
	switch {
	case m.Protocol != "":
		p.add("Performance was estimated by cross-validation, with every step fitted anew in each fold: %s", m.Protocol)
	case m.Fits != nil:
		p.add("The model was trained on %d matrices, and nothing was fitted to the data that it was scored on", m.Fits[0].Rows)
	}
	p.describeIntervals(m)
	if m.Permutations > 0 {
		p.add("The p-value compares the %s on the true labels with that on %d permutations of them (seed %d)",
			lists.Either(m.Rows.Task.Regression, "R²", "balanced accuracy"), m.Permutations, m.Seed)
	}
	if m.HasConfoundsOnly {
		p.add("A penalised linear model of the confounds alone was scored on the same folds")
	}
	if m.Comparison != nil {
		p.describeComparison(*m.Comparison, m.Rows.Task.Regression)
	}
	return strings.Join(p, " ")
}

func (p *paragraph) describeData(s plan.Study) {
	const mostNamed = 10
	text := fmt.Sprintf("The data were %d matrices of %d×%[2]d", s.Len(), s.Size)
	if groups := len(lists.Distinct(s.Groups)); groups > 1 {
		text += fmt.Sprintf(" from %d groups", groups)
	}
	switch counts := s.Task.Counts(s.Set); {
	case s.Task.Regression:
		p.add("%s, with %s to be predicted", text, inWords(s.Task.Outputs))
	case len(counts) > mostNamed:
		p.add("%s, in %d classes", text, len(counts))
	default:
		p.add("%s, in the classes %s", text, inWords(lists.Map(lists.Range(0, len(counts)), func(class int) string {
			return fmt.Sprintf("%s (%d)", s.Task.Outputs[class], counts[class])
		})))
	}
	if w := s.Windowing; w != nil && len(w.Band)+len(w.Notch) > 0 {
		p.add("Trials were windows of %s by causal Butterworth filters of order 4", w)
	} else if w != nil {
		p.add("Trials were windows of %s", w)
	}
}

// describeMatrices says what the trials became, in every fold.
func (p *paragraph) describeMatrices(s plan.Study, fits []Fit) {
	estimates := map[dataset.Estimator]string{
		dataset.SCM: "its sample covariance", dataset.OAS: "its covariance with oracle approximating shrinkage",
		dataset.LWF: "its Ledoit–Wolf covariance",
	}
	var meanings []string
	for _, f := range fits {
		for _, kind := range f.Members {
			meanings = append(meanings, lists.Either(kind == member.Plain, estimates[s.Estimator], member.Meaning(kind)))
		}
		if f.Members == nil {
			meanings = append(meanings, "the covariance of its channels under learned temporal and spatial filters")
		}
	}
	switch meanings = lists.Distinct(meanings); {
	case s.Estimator == "":
	case len(meanings) == 1:
		p.add("Each trial was represented by %s", meanings[0])
	default:
		p.add("Each trial was represented by matrices of these kinds%s: %s", lists.Either(len(fits) > 1, ", not all in every fold", ""),
			strings.Join(meanings, "; "))
	}
}

// describeMembers is for fits that chose among several.
func (p *paragraph) describeMembers(fits []Fit) {
	counts, first := lists.Map(fits, func(f Fit) int { return len(f.Members) }), fits[0]
	kept := fmt.Sprint(slices.Min(counts))
	if slices.Min(counts) < slices.Max(counts) {
		kept += fmt.Sprint(" to ", slices.Max(counts))
	}
	penalties := "which also set the penalty of each"
	if first.FixedL2 != nil {
		penalties = fmt.Sprintf("and the penalty was %g", *first.FixedL2)
	}
	p.add("Of %d candidate matrices, %s were kept by an inner cross-validation on the training data alone (ridge regressions, stacked by "+
		"non-negative least squares), %s", first.MembersTried, kept, penalties)
	p.add("One set of weights was then fitted to their joined %s tangent vectors", first.Winner.Metric)
	switch {
	case first.Winner.IsPersonal():
		p.add("Each known group had its own weights in addition to the shared ones%s", lists.Either(first.Winner.Recentred, ", and was "+
			"recentred on its own mean", ""))
	case first.Winner.Recentred:
		p.add("Each known group or session was recentred on its own mean")
	}
}

func (p *paragraph) describeModel(s plan.Study, fits []Fit) {
	first := fits[0]
	p.describeMatrices(s, fits)
	if shrinkage := slices.Max(lists.Map(fits, func(f Fit) float64 { return f.Shrinkage })); shrinkage > 0 {
		p.add("Channels were scaled to unit mean power and, as some were singular, matrices were shrunk toward the identity by %.2g", shrinkage)
	} else {
		p.add("Channels were scaled to unit mean power")
	}
	if s.Confounds != nil {
		p.add("The linear effects of %s were removed in the tangent space, by a regression on the training data in "+
			"which the effect of the labels was shrunk by the James–Stein factor", s.Confounds)
	}
	method := map[head.Kind]string{
		head.RMLR:     "Riemannian multinomial logistic regression (RMLR; Chen et al., 2024) with an L2 penalty",
		head.PerClass: "Riemannian multinomial logistic regression with a hyperplane for each class (Chen et al., 2024)",
		head.SPDNet:   "an SPDNet under a Riemannian multinomial logistic regression (Chen et al., 2024)",
		head.TSMNet:   "a TSMNet (Kobler et al., 2022) under a Riemannian multinomial logistic regression (Chen et al., 2024)",
		head.MDM:      "the minimum distance to each class's Fréchet mean",
	}[first.Winner.Kind]
	if s.Task.Regression {
		method = map[head.Kind]string{
			head.RMLR:   "tangent-space linear regression (after Chen et al., 2024) with an L2 penalty",
			head.TSMNet: "a TSMNet (Kobler et al., 2022) under a tangent-space linear regression (Chen et al., 2024)",
			head.SPDNet: "an SPDNet under a tangent-space linear regression (Chen et al., 2024)",
		}[first.Winner.Kind]
	}
	if slices.ContainsFunc(fits, func(f Fit) bool { return f.IsBalanced }) {
		method += ", with classes weighted to count equally"
	}
	if first.ClassWeights != "" {
		method += ", with the class weights " + first.ClassWeights
	}
	if len(s.Weights) > 0 {
		method += ", with sample weights in fitting and in scoring"
	}
	p.add("The model was %s, as implemented in spdrmlr", method)
	if first.MembersTried > 1 {
		p.describeMembers(fits)
	} else {
		p.describeChoice(fits)
	}
}

func (p *paragraph) describeChoice(fits []Fit) {
	winners := lists.Map(fits, func(f Fit) string { return f.Name })
	tried := slices.Concat(lists.Map(fits, func(f Fit) []search.Settings { return f.Tried })...)
	var searched []string
	for _, choice := range []struct {
		name string
		of   func(search.Settings) string
	}{
		{"the metric", func(c search.Settings) string { return string(c.Metric) }},
		{"recentring", func(c search.Settings) string { return fmt.Sprint(c.Recentred) }},
		{"personal weights", func(c search.Settings) string { return fmt.Sprint(c.IsPersonal()) }},
	} {
		if len(lists.Distinct(lists.Map(tried, choice.of))) > 1 {
			searched = append(searched, choice.name)
		}
	}
	isScreened := fits[0].Winner.Kind == head.RMLR && tried != nil
	if isScreened && fits[0].FixedL2 == nil {
		searched = append(searched, "the penalty")
	}
	usual := lists.Commonest(winners)
	if searched == nil {
		p.add("Its settings were fixed beforehand (%s)", winners[usual[0]])
		return
	}
	choice := fmt.Sprintf("the choice was %q", winners[usual[0]])
	if len(winners) > 1 {
		choice += fmt.Sprintf(" in %d of %d folds", len(usual), len(winners))
	}
	p.add("An inner cross-validation%s on the training data alone chose %s; %s", lists.Either(isScreened, " of ridge regressions", ""),
		inWords(searched), choice)
}

func (p *paragraph) describeIntervals(m Methods) {
	method := lists.Either(m.Rows.Task.Regression, "a jackknife for R², and a Bayesian bootstrap for the absolute error",
		"a Bayesian bootstrap")
	p.add("The 95%% confidence intervals were estimated by %s, %s", method, m.Intervals)
	if m.TrialIntervals != "" {
		p.add("A second set of intervals, which applies only to these groups, was estimated %s", m.TrialIntervals)
	}
}

func (p *paragraph) describeComparison(c Comparison, regression bool) {
	methods := "the minimum distance to the mean (MDM) and logistic regression with C = 1"
	if regression {
		methods = "ridge regression with α = 1"
	}
	p.add("On the same folds it was compared with %s in the affine-invariant tangent space, fitted on %s without recentring%s, by "+
		"two-sided Wilcoxon signed-rank tests of the %s over %d %s, with no correction for multiple tests", methods,
		BaselineMatrices(c.Embedding), lists.Either(c.IsForEachGroup, ", for each group by itself", ""), score.Names[c.Score], c.Pairs, c.Units)
}

// BaselineMatrices says what the baselines were given, from the name of their commonest embedding.
func BaselineMatrices(embedding string) string {
	if embedding == member.Plain {
		return "plain covariances"
	}
	return fmt.Sprintf("the one matrix that is nearest to what the model found best in each fold (in most folds, a trial was "+
		"represented by %s)",
		member.Meaning(embedding))
}
