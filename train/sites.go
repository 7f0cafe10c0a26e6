package train

// Recentring by site, while the folds hold out people.

import (
	"github.com/spdrmlr/spdrmlr/internal/job"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/resample"
)

// sessionsAreSites holds where people have one label and one session each, and share their sessions. A person's own mean would
// erase their label, so the sessions can only be meant whole.
func sessionsAreSites(d resample.Design) bool {
	people, sites := d.GroupRows(), len(lists.Distinct(d.Sessions))
	return d.MostlyLabelledByGroup() && sites > 1 && 2*sites <= len(people) &&
		lists.Count(people, func(rows []int) bool { return lists.Alike(d.Sessions, rows) }) == len(people)
}

// forSites recentres where the sites are named, as nothing else could be the point of naming them.
func (o Options) forSites(env job.Env, s study) Options {
	if !s.SharedSessions || o.Recenter != auto || s.exceedsMemory() || o.inBatches(s) {
		return o
	}
	if pure := s.pureRecording(); pure != "" {
		env.Warnf("nothing is recentred, as the site %q has only one label, which that would erase", pure)
		return o
	}
	o.Recenter = on
	return o
}
