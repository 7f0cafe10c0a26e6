package worker

// Reading a call from Python.

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gomlx/compute"
	"github.com/spf13/pflag"

	"github.com/spdrmlr/spdrmlr/dataset"
	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/base/option"
	"github.com/spdrmlr/spdrmlr/internal/data/format"
	"github.com/spdrmlr/spdrmlr/internal/data/format/npy"
	"github.com/spdrmlr/spdrmlr/internal/front/flagset"
	"github.com/spdrmlr/spdrmlr/models"
	"github.com/spdrmlr/spdrmlr/train"
)

// A call is one request, and the blobs of its reply. The request's own blobs are "X", or an "item" for each row, and "targets",
// all as npy; "model"; and the parts of a ledger.
type call struct {
	callBody
	shelf      *shelf
	message    pipeMessage
	be         compute.Backend
	reading    dataset.Options
	predicting models.PredictOptions
	live       models.StreamOptions
	options    train.Options
	spec       *models.Spec // of the model that is asked, if there is one
	protocol   train.Protocol
	blobs      []blob
	warnings   []string
}

// warn keeps each warning once.
func (c *call) warn(warnings ...string) { c.warnings = lists.Distinct(append(c.warnings, warnings...)) }

type callBody struct {
	Name string `json:"name"`
	// Parameters are flags under their Python names, each with a value for every time that it is given.
	Parameters map[string][]string `json:"parameters"`
	Model      string              `json:"model"` // its key on the shelf
	// Source is the Python that the report shows.
	Source string `json:"source"`

	Labels        []string `json:"labels"`
	NumericLabels bool     `json:"numeric_labels"`
	TargetNames   []string `json:"target_names"`
	Groups        []string `json:"groups"`
	Sessions      []string `json:"sessions"`
	Channels      []string `json:"channels"`
	Wanted        []string `json:"wanted"`
	// Confounds has the values of each.
	Confounds map[string][]string `json:"confounds"`

	Weights []float64 `json:"weights"`
	// Splits are the folds, if the caller has cut them. Each then has a blob "fold" with rows of its own, or none has.
	Splits []train.Split `json:"splits"`

	// Recordings have their samples in a blob "recording" each. Epochs is nil unless the one recording is epochs, end to end.
	Recordings []*sentRecording `json:"recordings"`
	Epochs     *epochs          `json:"epochs"`
	// EventsMayBeReversed holds for a dict of events, which may lead from the label to the code as MNE's event_id does.
	EventsMayBeReversed bool `json:"events_may_be_reversed"`

	// Pieces, unless it is 0, puts the call under a ledger.
	Pieces   int      `json:"pieces"`
	Assigned []string `json:"assigned"`
}

// parse sets the parameters through the command's own flags, so that both mean the same.
func (c *call) parse() (err error) {
	if err := json.Unmarshal(c.message.Body, &c.callBody); err != nil {
		return err
	}
	if calls[c.Name] == nil {
		return fmt.Errorf("the worker has no call %q", c.Name)
	}
	flags := pflag.NewFlagSet(c.Name, pflag.ContinueOnError)
	if c.Name == "report" { // Its every and its reject are the stream's.
		flagset.Live(flags, &c.live)
	} else {
		flagset.Training(flags, &c.options)
		flagset.Spans(flags, &c.reading)
	}
	flagset.Protocol(flags, &c.protocol)
	flagset.Data(flags, &c.reading, &c.predicting.SkipBad)
	flagset.Predicting(flags, &c.predicting)
	var backendName, plugin string
	flagset.Backend(flags, &backendName, &plugin)
	for _, name := range slices.Sorted(maps.Keys(c.Parameters)) {
		if err := setParameter(flags, name, c.Parameters[name]); err != nil {
			return err
		}
	}
	c.options.SkipBad, c.options.MaxMemory = c.predicting.SkipBad, c.reading.MaxMemory
	c.predicting.Supervised = c.protocol.Supervised
	c.be, err = c.shelf.backend(backendName, plugin)
	return err
}

func setParameter(flags *pflag.FlagSet, name string, values []string) error {
	flag := flags.Lookup(strings.ReplaceAll(name, "_", "-"))
	if flag == nil {
		return fmt.Errorf("there is no parameter %s", name)
	}
	for _, value := range values {
		err := flag.Value.Set(value)
		if _, isSyntax := errors.AsType[*strconv.NumError](err); isSyntax {
			wanted := map[string]string{"bool": "True or False", "float64": "a number", "uint64": "a whole number from 0"}[flag.Value.Type()]
			err = errors.New("give " + lists.Either(wanted == "", "a whole number", wanted))
		}
		if err != nil {
			return fmt.Errorf("%s: %w", option.Option{Phrase: option.Phrase{Python: name}}.Is(value), err)
		}
	}
	return nil
}

func (c *call) model() (*models.Model, error) {
	var file []byte
	if files := c.message.Named("model"); files != nil {
		file = files[0]
	}
	return c.shelf.find(c.be, c.Model, file)
}

// arrays decodes the blobs that have a name.
func (c *call) arrays(name string) (all []format.Array, err error) {
	for _, blob := range c.message.Named(name) {
		unlimited := &format.Budget{Limit: math.Inf(1)} // the caller holds them already
		a, err := npy.Read(io.NewSectionReader(bytes.NewReader(blob), 0, int64(len(blob))), unlimited)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		all = append(all, a)
	}
	return all, nil
}

// rows returns the request's set, and lets go of the blobs that it was in.
func (c *call) rows() (*dataset.Set, error) {
	targets, err := c.arrays("targets")
	if err != nil {
		return nil, err
	}
	set, err := lists.Either(c.Recordings == nil, c.assemble, c.cut)()
	if err != nil {
		return nil, err
	}
	if c.warn(set.Warnings...); c.Recordings != nil && c.Epochs == nil { // The events, or the recordings, have labelled the rows.
		c.options.Confounds = slices.Sorted(maps.Keys(c.Confounds))
		if c.Weights != nil || c.Splits != nil {
			return nil, errors.New("sample_weight and cv need X to be trials already, and not recordings that are yet to be cut; give mne.Epochs")
		}
		return set, nil
	}
	if set.Weights = c.Weights; c.Epochs != nil && targets == nil {
		if err := c.labelEpochs(); err != nil {
			return nil, err
		}
	}
	set.Labels, set.NumericLabels, set.TargetNames = c.Labels, c.NumericLabels, c.TargetNames
	set.Covariates, c.options.Confounds = c.Confounds, slices.Sorted(maps.Keys(c.Confounds))
	for _, name := range c.options.Confounds {
		if count := len(c.Confounds[name]); count != set.Len() {
			return nil, fmt.Errorf("the confound %s has %d values, but X has %d rows; give one for each", name, count, set.Len())
		}
	}
	if targets != nil {
		set.Targets = slices.Collect(slices.Chunk(targets[0].Real, targets[0].Dims[1]))
	}
	// The keys are those under which the command finds them in a file.
	if c.Groups != nil {
		set.Groups, set.GroupsKey = c.Groups, "groups"
	}
	if c.Sessions != nil {
		set.Sessions, set.SessionsKey = c.Sessions, "sessions"
	}
	return set, set.Check()
}

// rowsAndSplits is rows, and also gives the protocol the caller's folds.
func (c *call) rowsAndSplits() (*dataset.Set, error) {
	own, err := c.arrays("fold")
	if err != nil {
		return nil, err
	}
	set, err := c.rows()
	if err != nil {
		return nil, err
	}
	c.protocol.Splits = c.Splits
	for i, array := range own[:min(len(own), len(c.Splits))] {
		numbers, err := dataset.Assemble("X", array, c.Channels, c.reading)
		if err != nil {
			return nil, err
		}
		rows := *set
		rows.Size, rows.Matrices, rows.Trials = numbers.Size, numbers.Matrices, numbers.Trials
		c.Splits[i].Set = &rows
	}
	return set, nil
}

func (c *call) assemble() (*dataset.Set, error) {
	whole, errWhole := c.arrays("X")
	items, errItems := c.arrays("item")
	if err := errors.Join(errWhole, errItems); err != nil {
		return nil, err
	}
	clear(c.message.Blobs)
	if whole == nil {
		whole = []format.Array{{Dims: []int{len(items)}, Items: items}}
	}
	return dataset.Assemble("X", whole[0], c.Channels, c.reading)
}

func (c *call) modelAndRows() (*models.Model, *dataset.Set, error) {
	m, err := c.model()
	if err != nil {
		return nil, nil, err
	}
	c.spec = new(m.Spec())
	c.reading.Estimator, c.reading.Windowing = cmp.Or(c.reading.Estimator, c.spec.Estimator), c.spec.Windowing
	set, err := c.rows()
	return m, set, err
}
