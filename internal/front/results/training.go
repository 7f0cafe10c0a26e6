package results

// This file makes the sections of a report on how the model was trained.

import (
	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/front/page"
)

func (r *Results) trainingSections() (sections []page.Section) {
	s, where, regression := r.summary, r.inFirstFold(), r.isRegression()
	if s == nil {
		return nil
	}
	heldOut := lists.Either(regression, "held-out R²", "held-out log-loss (and accuracy)")
	if s.Embeddings != nil {
		table := embeddingsTable(s, regression)
		table.Header = []string{"", heldOut}
		note := "The scatter plot and the patterns always show plain covariances, whichever of these the model uses."
		sections = append(sections, page.Section{Title: "The best single matrices" + where, Wide: true, Table: table, Note: note})
	} else if len(s.Candidates) > 1 {
		// Only candidates that were scored on the same folds can be compared.
		table := CandidatesTable(lists.Either(s.Winner.Personal, s.WithinGroups, s.Candidates), s.Winner, regression)
		table.Header = []string{"candidate (* wins)", heldOut}
		note := lists.Either(r.validation == nil, OptimismNote(), "The search is repeated in each fold, on its training data alone.")
		sections = append(sections, page.Section{Title: "The search" + where, Wide: true, Table: table, Note: note})
	}
	// The descent of a convex loss in one fold tells the reader nothing, so it is drawn only with a held-out curve.
	if len(s.Curve) > 1 && (r.validation == nil || s.HeldOutCurve != nil) {
		chart := page.Chart{XLabel: "step", YLabel: "loss", Series: []page.Series{{Name: "training objective", Y: s.Curve}}}
		if s.HeldOutCurve != nil {
			chart.XLabel, chart.Series = "epoch", append(chart.Series, page.Series{Name: "held-out loss", Y: s.HeldOutCurve})
		}
		sections = append(sections, page.Section{Title: "Training curve" + where, Figures: oneFigure("training", chart)})
	}
	return sections
}
