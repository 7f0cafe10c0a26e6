package plan

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spdrmlr/spdrmlr/internal/fit/head"
	"github.com/spdrmlr/spdrmlr/internal/fit/member"
	"github.com/spdrmlr/spdrmlr/manifold"
)

type change = func(r *Request, f *Facts)

func with(changes ...change) (Request, Facts) {
	r := Request{Model: head.RMLR, Alpha: 1, Recenter: Auto, Personal: Auto, Embedding: AnyEmbedding, MaxMemory: 1 << 32}
	f := Facts{Name: "the data", Rows: 200, Capacity: 200, Channels: 8, Outputs: 2}
	for _, c := range changes {
		c(&r, &f)
	}
	return r, f
}

func trials(_ *Request, f *Facts) {
	f.WereTrials, f.Trials = true, member.Shape{Shortest: 256, Usual: 256, Longest: 256}
}
func people(_ *Request, f *Facts)   { f.Recordings, f.People = 4, 4 }
func pure(_ *Request, f *Facts)     { f.Recordings, f.Pure = 4, "anna" }
func files(_ *Request, f *Facts)    { f.HasOnlyFiles = true }
func sites(_ *Request, f *Facts)    { f.Recordings, f.HasSites = 2, true }
func tooMany(_ *Request, f *Facts)  { f.Capacity = 100 }
func fixed(r *Request, _ *Facts)    { r.Metric, r.L2 = manifold.LEM, new(1e-3) }
func recentre(r *Request, _ *Facts) { r.Recenter = On }
func personal(r *Request, _ *Facts) { r.Personal = On }
func embedding(name string) change  { return func(r *Request, _ *Facts) { r.Embedding = name } }

func TestPlans(t *testing.T) {
	type outline struct {
		recentring, ownHeads Mode
		members              string
		screens, inBatches   bool
	}
	for name, c := range map[string]struct {
		changes []change
		want    outline
		warning string
	}{
		"matrices":              {nil, outline{Off, Off, "plain", true, false}, ""},
		"people":                {[]change{people}, outline{Auto, Auto, "plain", true, false}, ""},
		"people, no search":     {[]change{people, fixed}, outline{Off, Off, "plain", false, false}, ""},
		"people, insisted on":   {[]change{people, fixed, recentre, personal}, outline{On, On, "plain", false, false}, ""},
		"a label to each":       {[]change{pure}, outline{Off, Off, "plain", true, false}, ""},
		"only files":            {[]change{people, files}, outline{Off, Off, "plain", true, false}, ""},
		"sites":                 {[]change{sites, fixed}, outline{On, Off, "plain", false, false}, ""},
		"a site of one label":   {[]change{sites, pure}, outline{Off, Off, "plain", true, false}, "nothing is recentred"},
		"recentred as one":      {[]change{recentre}, outline{On, Off, "plain", true, false}, "has no groups"},
		"beyond memory":         {[]change{people, tooMany}, outline{Off, Off, "plain", true, true}, "mini-batches"},
		"trials":                {[]change{trials}, outline{Off, Off, "joined", true, false}, ""},
		"trials, no search":     {[]change{trials, fixed}, outline{Off, Off, "plain", false, false}, ""},
		"trials, joined":        {[]change{trials, fixed, embedding("joined")}, outline{Off, Off, "joined", true, false}, ""},
		"trials beyond memory":  {[]change{trials, tooMany}, outline{Off, Off, "plain", true, true}, "only the plain covariance"},
		"named":                 {[]change{trials, embedding("delays")}, outline{Off, Off, "delays", true, false}, ""},
		"named, with no search": {[]change{trials, fixed, embedding("delays")}, outline{Off, Off, "delays", false, false}, ""},
	} {
		p, err := Resolve(with(c.changes...))
		require.NoError(t, err, name)
		assert.Equal(t, c.want, outline{p.Recentring, p.PersonalHeads, p.Members, p.Screens(), p.InBatches}, name)
		assert.Contains(t, strings.Join(p.Warnings, ""), c.warning, name)
		assert.Equal(t, c.warning == "", p.Warnings == nil, name)
	}
}

func TestWhatTheRowsCannotDoIsRefused(t *testing.T) {
	for phrase, changes := range map[string][]change{
		"which recentring would erase":              {pure, recentre},
		"needs one fit in memory":                   {people, tooMany, recentre},
		"no groups with several labels":             {pure, personal},
		"holds matrices":                            {embedding("joined")},
		"at most a quarter of":                      {trials, tooMany, embedding("joined")},
		"at least 8 samples":                        {trials, embedding("evoked"), func(_ *Request, f *Facts) { f.Trials.Shortest = 6 }},
		"has taken out":                             {trials, embedding("mean"), func(_ *Request, f *Facts) { f.Trials.Pass[0] = 0.1 }},
		"personal classifiers need one fit in memo": {people, tooMany, personal},
	} {
		_, err := Resolve(with(changes...))
		assert.ErrorContains(t, err, phrase)
	}
}

func TestAQuestionSettlesRecentringAndPersonalHeads(t *testing.T) {
	for name, c := range map[string]struct {
		question Scenario
		changes  []change
		want     [2]Mode
	}{
		"no groups":             {Scenario{}, nil, [2]Mode{Auto, Auto}},
		"strangers":             {Scenario{OfUnseen: true}, []change{people}, [2]Mode{Off, Off}},
		"strangers at sites":    {Scenario{OfUnseen: true}, []change{sites}, [2]Mode{On, Off}},
		"calibrated strangers":  {Scenario{OfUnseen: true, Calibrates: true}, []change{people}, [2]Mode{On, Off}},
		"taught strangers":      {Scenario{OfUnseen: true, Calibrates: true, IsSupervised: true}, []change{people}, [2]Mode{On, Auto}},
		"known people":          {Scenario{OfKnown: true}, []change{people}, [2]Mode{Auto, Auto}},
		"known, with no search": {Scenario{OfKnown: true}, []change{people, fixed}, [2]Mode{Auto, On}},
	} {
		r, f := with(c.changes...)
		r, _, err := r.ForScenario(c.question, f)
		require.NoError(t, err, name)
		assert.Equal(t, c.want, [2]Mode{r.Recenter, r.Personal}, name)
	}
}
