package plan

import (
	"github.com/spdrmlr/spdrmlr/internal/base/message"
	"github.com/spdrmlr/spdrmlr/internal/base/option"
	"github.com/spdrmlr/spdrmlr/internal/fit/head"
	"github.com/spdrmlr/spdrmlr/internal/fit/stage"
)

// What a TSMNet needs, and what it is tried with.

func (p *Plan) resolveTSMNet() error {
	switch f := p.facts; {
	case p.Embedding != AnyEmbedding:
		return message.BadOption(option.Embedding, p.Embedding, "a TSMNet learns its own matrices from the trials; leave it out")
	case !f.WereTrials:
		return message.BadOption(option.Model, p.Model, "it needs trials of channels by time, and %s holds matrices; give the trials, or use %s",
			f.Name, option.Model.Is("spdnet"))
	case f.Trials.Shortest == 0 || f.exceedsMemory():
		return message.BadOption(option.Model, p.Model, "it needs %s. Give %s at most one %s, raise that limit, or use another model",
			stage.RealTrials(), f.Name, option.Band)
	case f.Trials.Shortest < f.Trials.Longest:
		p.warnf("%s: its trials have from %d to %d samples. A TSMNet trains on the first %[2]d of each, and predicts from all", f.Name,
			f.Trials.Shortest, f.Trials.Longest)
	}
	return nil
}

// TSMNetHeads lists those to try on trials of so many channels.
func (p Plan) TSMNetHeads(channels int) ([]head.Choice, error) {
	if len(p.Dims) == 0 {
		p.Dims = []int{head.TSMNetSize(channels, p.facts.Trials.Shortest)}
	}
	return p.HeadsOn(channels)
}
