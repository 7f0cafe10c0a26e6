package spdrmlr_test

// The Go in the manual, as programs that run. Lines that only check a result may stand between those that the manual shows.

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/doc"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spdrmlr/spdrmlr/backend"
	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/testkit"
	"github.com/spdrmlr/spdrmlr/layers"
	"github.com/spdrmlr/spdrmlr/manifold"
	"github.com/spdrmlr/spdrmlr/models"
	"github.com/spdrmlr/spdrmlr/report"
	"github.com/spdrmlr/spdrmlr/train"
)

// textOf joins the project's files whose paths match a pattern.
func textOf(t *testing.T, pattern string) string {
	var all strings.Builder
	matches := regexp.MustCompile(pattern).MatchString
	require.NoError(t, filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if matches(filepath.ToSlash(path)) {
			all.Write(testkit.ReadFile(t, path))
		}
		return err
	}))
	return all.String()
}

const manual = `^(README|docs/.*)\.md$`

// statements drops the layout, the comments and the checks.
func statements(code string) string {
	return strings.Join(strings.Fields(regexp.MustCompile(`(?m)// .*|^\s*(require|assert)\..*`).ReplaceAllString(code, "")), " ")
}

func TestTheGoInTheManualIsCompiled(t *testing.T) {
	compiled := statements(textOf(t, `\.go$`))
	blocks := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(textOf(t, manual), -1)
	require.NotEmpty(t, blocks)
	for _, block := range blocks {
		for paragraph := range strings.SplitSeq(block[1], "\n\n") {
			assert.True(t, strings.Contains(compiled, statements(paragraph)), "no test or example has:\n%s", paragraph)
		}
	}
}

func TestEveryExportedNameIsShown(t *testing.T) {
	shown := strings.Join(regexp.MustCompile("(?s)```.*?```|`[^`]*`").FindAllString(textOf(t, manual), -1), " ")
	shown += textOf(t, `example_test\.go$|^examples/.*\.go$`)
	words := regexp.MustCompile(`\w+`).FindAllString(shown, -1)
	for _, folder := range []string{"backend", "dataset", "layers", "manifold", "models", "networks", "report", "train"} {
		paths, _ := filepath.Glob(folder + "/*.go")
		for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
			set := token.NewFileSet()
			file, err := parser.ParseFile(set, path, nil, 0)
			require.NoError(t, err)
			for _, name := range exportedBy(t, set, file) {
				assert.True(t, slices.Contains(words, name), "show %s.%s in the manual or an example, or hide it", folder, name)
			}
		}
	}
}

// exportedBy lists a file's functions, types, constants and variables.
func exportedBy(t *testing.T, set *token.FileSet, file *ast.File) (names []string) {
	p, err := doc.NewFromFiles(set, []*ast.File{file}, "")
	require.NoError(t, err)
	values, functions := slices.Concat(p.Consts, p.Vars), p.Funcs
	for _, kind := range p.Types {
		names, values, functions = append(names, kind.Name), slices.Concat(values, kind.Consts, kind.Vars), append(functions, kind.Funcs...)
	}
	for _, value := range values {
		names = append(names, value.Names...)
	}
	for _, function := range functions {
		names = append(names, function.Name)
	}
	return slices.DeleteFunc(names, func(name string) bool { return !ast.IsExported(name) })
}

func TestTheManualsLayerAndGeometry(t *testing.T) {
	const classes = 3
	layer := testkit.Differentiate(t, dtypes.Float64, func(scope *model.Scope, x *graph.Node) *graph.Node {
		logits := layers.NewSPDRMLR(scope, x, classes).Metric(manifold.AIM).Done()
		prototypes := x
		aim := manifold.NewGeometry(manifold.AIM)
		distances := aim.Distance(graph.InsertAxes(x, 1), prototypes)
		return graph.Add(logits, distances)
	})
	random := testkit.Seed(1)
	y, _ := layer(testkit.Arrays{testkit.X: random.SPD(classes, 2, 1), "/reference": random.Normal(0, 2, 2),
		"/weights": random.Normal(0, classes, 3), "/biases": random.Normal(0, classes)}, random.Normal(1, classes, classes))
	assert.InDelta(t, 0, y.Data[0], 1e-6)
	assert.Positive(t, y.Data[1])
}

func TestTheManualsWholeModels(t *testing.T) {
	trials := testkit.Seed(1).Trials("delays", 30, 12)
	ctx, window, data := t.Context(), trials.Trials[0], testkit.WriteNpz(t, testkit.Keys{"X": testkit.Trials(trials), "y": trials.Labels})
	t.Chdir(t.TempDir())
	require.NoError(t, os.Symlink(data, "data.npz"))

	be, err := backend.Open("cpu")
	require.NoError(t, err)
	set, err := dataset.Read("data.npz", dataset.Options{})
	require.NoError(t, err)
	m, summary, err := train.Fit(ctx, be, set, train.Options{})
	require.NoError(t, err)
	err = m.Save("model.safetensors")
	require.NoError(t, err)

	m, err = models.Load(be, "model.safetensors")
	require.NoError(t, err)
	defer m.Close()
	answer, err := m.PredictWindow(window, "")
	require.NoError(t, err)
	fmt.Println(answer.Rows[0].Label, answer.Rows[0].Probabilities)
	assert.Equal(t, 30, summary.Matrices)

	v, err := train.CrossValidate(ctx, be, set, train.Options{}, train.Protocol{})
	require.NoError(t, err)
	page, err := report.OfValidation(ctx, be, set, v)
	require.NoError(t, err)
	err = page.Save("report.html")
	require.NoError(t, err)
	assert.FileExists(t, "report.html")
}

func TestTheManualsDeployment(t *testing.T) {
	saved := testkit.ReadFile(t, testkit.Testdata("models", "v5_plain.safetensors"))
	be, err := backend.Open("go")
	require.NoError(t, err)
	m, err := models.Read(be, bytes.NewReader(saved))
	require.NoError(t, err)
	assert.NoError(t, m.Warm(""))
}

func TestTheManualsRecordingsAndStreams(t *testing.T) {
	recording := testkit.Seed(1).Imagery(3, 160, 16, 2)
	ctx, be, names, samples := t.Context(), testkit.Backend(t), recording.Channels, testkit.Between(recording.Samples, 0, 640)
	paths := []string{testkit.WriteFile(t, "run.edf", testkit.EDFOf(recording).Bytes())}

	set, err := dataset.OpenAll(paths, dataset.Options{
		Events: []string{"T1=left", "T2=right"}, Window: [2]float64{0.5, 3.5}, Band: [][2]float64{{8, 30}},
	})
	require.NoError(t, err)
	m, _, err := train.Fit(ctx, be, set, train.Options{})
	require.NoError(t, err)

	stream, err := m.Stream(models.StreamOptions{Every: 0.25})
	require.NoError(t, err)
	err = stream.Declare(models.Signals{Channels: names, Units: []string{"mV"}, Rate: 160})
	require.NoError(t, err)
	answers, err := stream.Push(samples)
	require.NoError(t, err)
	assert.Len(t, answers, 5)

	later := dataset.Options{Windowing: m.Spec().Windowing}
	recordings, err := dataset.OpenRecordings(paths, later)
	require.NoError(t, err)
	e, err := train.EvaluateReplay(ctx, m, recordings, later, models.StreamOptions{Every: 0.1, Smooth: 0.5})
	require.NoError(t, err)
	fmt.Println(e.Online.FalseActivationsPerMinute)
	assert.Positive(t, e.Online.Commands)
}
