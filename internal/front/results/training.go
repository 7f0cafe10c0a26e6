package results

// A report's sections on how the model was trained.

import (
	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/front/page"
	"github.com/spdrmlr/spdrmlr/train"
)

func (on *Results) trainingSections() (sections []page.Section) {
	s, where := on.summary, ""
	if s == nil {
		return nil
	}
	if on.validation != nil {
		where = ", in the first fold"
	}
	if len(s.Candidates) > 1 && s.Embeddings == nil {
		section := searchSection(s, on.evaluation.Confusion == nil)
		section.Title += where
		if on.validation != nil {
			section.Note = "The search is repeated in each fold, on its training data alone."
		}
		sections = append(sections, section)
	}
	if s.Embeddings != nil {
		table := EmbeddingsTable(s, on.evaluation.Confusion == nil)
		table.Header = []string{"", lists.Either(on.evaluation.Confusion == nil, "held-out R²", "held-out log-loss (and accuracy)")}
		note := "The scatter plot and the patterns always show plain covariances, whichever of these the model uses."
		sections = append(sections, page.Section{Title: "The best single matrices" + where, Wide: true, Table: table, Note: note})
	}
	if len(s.Curve) > 1 && (on.validation == nil || s.HeldOutCurve != nil) { // one fold's convex descent says nothing
		chart := page.Chart{XLabel: "step", YLabel: "loss", Series: []page.Series{{Name: "training objective", Y: s.Curve}}}
		if s.HeldOutCurve != nil {
			chart.XLabel, chart.Series = "epoch", append(chart.Series, page.Series{Name: "held-out loss", Y: s.HeldOutCurve})
		}
		sections = append(sections, page.Section{Title: "Training curve" + where, Figures: one("training", chart)})
	}
	return sections
}

func searchSection(s *train.Summary, regression bool) page.Section {
	// Only those that were scored on the same folds can be compared.
	rivals := lists.Either(s.Winner.Personal, s.WithinGroups, s.Candidates)
	table := CandidatesTable(rivals, s.Winner, regression)
	table.Header = []string{"candidate (* wins)", lists.Either(regression, "held-out R²", "held-out log-loss (and accuracy)")}
	return page.Section{Title: "The search", Wide: true, Table: table, Note: OptimismNote()}
}
