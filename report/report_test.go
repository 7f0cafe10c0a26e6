package report_test

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/spdrmlr/spdrmlr/internal/testkit"
	"github.com/spdrmlr/spdrmlr/manifold"
	"github.com/spdrmlr/spdrmlr/models"
	"github.com/spdrmlr/spdrmlr/report"
	"github.com/spdrmlr/spdrmlr/train"
)

func TestAGoProgramMakesTheReport(t *testing.T) {
	be, set, options := Backend(t), Seed(1).Gaussian(60, 3, 64), train.Options{Metric: manifold.LEM, L2: new(1e-3)}
	v, err := train.CrossValidate(t.Context(), be, set, options, train.Protocol{})
	require.NoError(t, err)
	page, err := report.OfValidation(t.Context(), be, set, v)
	require.NoError(t, err)
	folder := t.TempDir()
	require.NoError(t, errors.Join(page.Save(filepath.Join(folder, "page.html")), page.SaveFigures(folder)))
	assert.Contains(t, string(ReadFile(t, filepath.Join(folder, "page.html"))), "Confusion matrix")
	assert.FileExists(t, filepath.Join(folder, "roc.svg"))

	m, _, err := train.Fit(t.Context(), be, set, options)
	require.NoError(t, err)
	defer m.Close()
	test := Seed(2).Gaussian(40, 3, 64)
	e, err := train.Evaluate(t.Context(), m, test, models.PredictOptions{})
	require.NoError(t, err)
	page, err = report.OfEvaluation(t.Context(), be, test, m, e)
	require.NoError(t, err)
	html, err := page.HTML()
	require.NoError(t, err)
	assert.Contains(t, string(html), "40 predictions were scored")
}
