package results

// A report's sections on how the model was trained.

import (
	"fmt"
	"strconv"

	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/page"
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
	if len(s.Candidates) > 1 && s.Winner.Members == nil {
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
	chart := page.Chart{XLabel: "l2", YLabel: "held-out log-loss", LogX: true}
	height := func(c train.Candidate) float64 { return float64(c.LogLoss) }
	if regression {
		chart.YLabel, height = "held-out R²", func(c train.Candidate) float64 { return float64(c.R2) }
	}
	// Only those that were scored on the same folds can be compared, and a chart has few colours.
	rivals := lists.Keep(s.Candidates, func(c train.Candidate) bool {
		return c.Personal == s.Winner.Personal && c.Embedding == s.Winner.Embedding
	})
	grouped, bars := families(rivals), page.Series{Mark: page.Bars}
	for i, family := range grouped {
		series := page.Series{Name: family[0].Family()}
		for _, c := range family {
			series.X, series.Y = append(series.X, c.L2), append(series.Y, height(c))
		}
		if family[0].Recentred {
			series.Mark = page.Dashes
		}
		chart.Series = append(chart.Series, series)
		chart.Names, bars.Y = append(chart.Names, strconv.Itoa(i+1)), append(bars.Y, series.Y[0])
	}
	section := page.Section{Title: "The search", Note: OptimismNote()}
	if len(grouped) < len(rivals) {
		winner := page.Series{Name: "winner", Mark: page.Marker, X: []float64{s.Winner.L2}, Y: []float64{height(s.Winner)}}
		chart.Names, chart.Series = nil, append(chart.Series, winner)
	} else { // one penalty makes no line
		for i, series := range chart.Series {
			section.Items = append(section.Items, fmt.Sprintf("%d: %s", i+1, series.Name))
		}
		chart.XLabel, chart.LogX, chart.Series = "candidate", false, []page.Series{bars}
	}
	section.Figures = one("search", chart)
	return section
}
