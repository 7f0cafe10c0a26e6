package plan

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spdrmlr/spdrmlr/internal/head"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/member"
	"github.com/spdrmlr/spdrmlr/manifold"
)

type change = func(r *Request, f *Facts)

func with(changes ...change) (Request, Facts) {
	r := Request{Model: head.RMLR, Alpha: 1, Recenter: Auto, Personal: Auto, Embedding: AnyEmbedding, MaxMemory: 1 << 32}
	f := Facts{Name: "the data", Rows: 200, Capacity: 200, Channels: 8, Outputs: 2, ClassRatio: 1}
	for _, c := range changes {
		c(&r, &f)
	}
	return r, f
}

func trials(_ *Request, f *Facts) {
	f.WereTrials, f.Trials = true, member.Shape{Shortest: 256, Longest: 256}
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
		joins, inBatches     bool
		embeddings           int
	}
	for name, c := range map[string]struct {
		changes []change
		want    outline
		warning string
	}{
		"matrices":              {nil, outline{Off, Off, false, false, 1}, ""},
		"people":                {[]change{people}, outline{Auto, Auto, false, false, 1}, ""},
		"people, no search":     {[]change{people, fixed}, outline{Off, Off, false, false, 1}, ""},
		"people, insisted on":   {[]change{people, fixed, recentre, personal}, outline{On, On, false, false, 1}, ""},
		"a label to each":       {[]change{pure}, outline{Off, Off, false, false, 1}, ""},
		"only files":            {[]change{people, files}, outline{Off, Off, false, false, 1}, ""},
		"sites":                 {[]change{sites, fixed}, outline{On, Off, false, false, 1}, ""},
		"a site of one label":   {[]change{sites, pure}, outline{Off, Off, false, false, 1}, "nothing is recentred"},
		"recentred as one":      {[]change{recentre}, outline{On, Off, false, false, 1}, "has no groups"},
		"beyond memory":         {[]change{people, tooMany}, outline{Off, Off, false, true, 1}, "mini-batches"},
		"trials":                {[]change{trials}, outline{Off, Off, true, false, 1}, ""},
		"trials, no search":     {[]change{trials, fixed}, outline{Off, Off, false, false, 1}, ""},
		"trials, joined":        {[]change{trials, fixed, embedding("joined")}, outline{Off, Off, true, false, 1}, ""},
		"trials beyond memory":  {[]change{trials, tooMany}, outline{Off, Off, false, true, 1}, "only the plain covariance"},
		"named":                 {[]change{trials, embedding("delays")}, outline{Off, Off, false, false, 8}, ""},
		"named, with no search": {[]change{trials, fixed, embedding("delays")}, outline{Off, Off, false, false, 1}, ""},
	} {
		p, err := Resolve(with(c.changes...))
		require.NoError(t, err, name)
		assert.Equal(t, c.want, outline{p.Recentring, p.OwnHeads, p.Join != nil, p.InBatches, len(p.Embeddings)}, name)
		assert.Contains(t, strings.Join(p.Warnings, ""), c.warning, name)
		assert.Equal(t, c.warning == "", p.Warnings == nil, name)
	}
}

func TestWhatTheRowsCannotDoIsRefused(t *testing.T) {
	for phrase, changes := range map[string][]change{
		"which recentring would erase":            {pure, recentre},
		"needs the matrices in memory":            {people, tooMany, recentre},
		"no groups with several labels":           {pure, personal},
		"holds matrices":                          {embedding("joined")},
		"all the matrices within":                 {trials, tooMany, embedding("joined")},
		"have from 256 to 300 samples":            {trials, embedding("evoked"), func(_ *Request, f *Facts) { f.Trials.Longest = 300 }},
		"its matrices would exceed":               {trials, embedding("delays"), func(r *Request, _ *Facts) { r.MaxMemory = 1 << 20 }},
		"personal classifiers are fitted in memo": {people, tooMany, personal},
	} {
		_, err := Resolve(with(changes...))
		assert.ErrorContains(t, err, phrase)
	}
}

func TestWhichMembersAreTried(t *testing.T) {
	for want, c := range map[string]change{
		"plain oas waveform parts delays bands lines evoked": func(*Request, *Facts) {},
		"plain oas waveform parts delays bands lines":        func(_ *Request, f *Facts) { f.Trials.Longest = 300 },
		"plain oas waveform parts delays bands evoked":       func(_ *Request, f *Facts) { f.Channels = 22 },
		"plain oas waveform parts bands evoked":              func(_ *Request, f *Facts) { f.Channels = 64 },
		"plain oas waveform delays":                          func(_ *Request, f *Facts) { f.Trials.Shortest, f.Trials.Longest = 6, 6 },
	} {
		p, err := Resolve(with(trials, c))
		require.NoError(t, err)
		assert.Equal(t, want, strings.Join(lists.Distinct(lists.Map(p.Join.Members, func(m member.Member) string { return m.Kind })), " "))
		assert.Equal(t, "oas", p.Join.Members[p.Join.Usual].Kind)
	}
}

func TestAQuestionSettlesRecentringAndPersonalHeads(t *testing.T) {
	for name, c := range map[string]struct {
		question Question
		changes  []change
		want     [2]Mode
	}{
		"no groups":             {Question{}, nil, [2]Mode{Auto, Auto}},
		"strangers":             {Question{OfStrangers: true}, []change{people}, [2]Mode{Off, Off}},
		"strangers at sites":    {Question{OfStrangers: true}, []change{sites}, [2]Mode{On, Off}},
		"calibrated strangers":  {Question{OfStrangers: true, Calibrates: true}, []change{people}, [2]Mode{On, Off}},
		"taught strangers":      {Question{OfStrangers: true, Calibrates: true, Teaches: true}, []change{people}, [2]Mode{On, Auto}},
		"known people":          {Question{OfKnown: true}, []change{people}, [2]Mode{Auto, Auto}},
		"known, with no search": {Question{OfKnown: true}, []change{people, fixed}, [2]Mode{Auto, On}},
	} {
		r, f := with(c.changes...)
		r, _, err := r.Answering(c.question, f)
		require.NoError(t, err, name)
		assert.Equal(t, c.want, [2]Mode{r.Recenter, r.Personal}, name)
	}
}
