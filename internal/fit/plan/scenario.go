package plan

import (
	"github.com/spdrmlr/spdrmlr/internal/base/message"
	"github.com/spdrmlr/spdrmlr/internal/base/option"
	"github.com/spdrmlr/spdrmlr/internal/fit/head"
	"github.com/spdrmlr/spdrmlr/internal/fit/member"
)

// A Scenario is whom a validation scores. The zero value is for more rows of data that has no groups.
type Scenario struct {
	// OfUnseen is set when whole groups are held out, and OfKnown when some rows or sessions of each are.
	OfUnseen, OfKnown bool
	// Calibrates is set when a held-out session's first rows give it a mean, and Teaches when their labels are read too.
	Calibrates, IsSupervised bool
}

// ForScenario returns the request that builds the model which a scenario is about. It differs at most in Recenter and Personal, so a
// user can ask training for just the same. A held-out group has no stored mean or head, unless the validation gives it one.
func (r Request) ForScenario(s Scenario, f Facts) (_ Request, warnings []string, err error) {
	switch {
	case s.IsSupervised && (r.Recenter == Off || r.Model != head.RMLR && r.Model != head.TSMNet):
		return r, nil, message.BadOption(option.Supervised, nil, "it recentres an SPDRMLR and calibrates it with labels; leave out %s and %s",
			option.Recenter, option.Model)
	case r.Recenter != Auto:
	case s.Calibrates, r.namesSites(f) && f.Pure == "":
		r.Recenter = On
	case s.OfUnseen && !r.namesSites(f):
		r.Recenter = Off
	}
	switch {
	case s.OfUnseen && !s.IsSupervised:
		warnings = option.Ignored("held-out groups are unseen subjects; "+option.Split.Is("within").String()+" scores known ones",
			map[option.Option]bool{option.Personal: r.Personal == On})
		r.Personal = Off
	case s.OfKnown && r.Personal == Auto && !r.Searches() && r.whyNoPersonalHeads(f) == nil:
		r.Personal = On // Those who ask about known people fit a model to each.
	}
	return r, warnings, nil
}

// WithEmbedding returns a baseline's request for an embedding, or for the plain covariance if the rows cannot have that.
func (r Request) WithEmbedding(embedding string, delays [2]int, f Facts) Request {
	r.Embedding, r.Delays = embedding, delays
	if _, err := Resolve(r, f); err != nil {
		r.Embedding = member.Plain
	}
	return r
}
