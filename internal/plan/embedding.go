package plan

import (
	"fmt"
	"math"
	"slices"

	"github.com/spdrmlr/spdrmlr/internal/head"
	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/member"
	"github.com/spdrmlr/spdrmlr/internal/ops"
	"github.com/spdrmlr/spdrmlr/internal/option"
	"github.com/spdrmlr/spdrmlr/internal/problem"
	"github.com/spdrmlr/spdrmlr/internal/stage"
)

// Which matrices the trials may become.

// A Join is the members to try.
type Join struct {
	Members []member.Member
	// Costs say how long each takes for one trial, in covariances. Those that are kept may cost no more than the Budget together.
	Costs  []float64
	Budget float64
	// Usual is the place of the covariance among them, with OAS if that is tried.
	Usual int
	// Shortest is the samples of the shortest trial, and IsOfOneLength holds if all are as long.
	Shortest      int
	IsOfOneLength bool
	// Capacity is how many rows memory holds for one member, and AtOnce for how many members it holds the search.
	Capacity, AtOnce int
}

// SizeOf is the most rows that an embedding's matrices have.
func (p Plan) SizeOf(e stage.Embedding) int {
	const thirds = 3 // which stand for the classes of a regression
	return e.Size(p.facts.Channels, lists.Either(p.Regression, thirds, p.facts.Outputs))
}

// BytesPerRow bounds what a fit in memory takes: eight copies of each n×n matrix or, with many classes, sixteen of its logits.
func BytesPerRow(n, outputs int) int64 { return 8 * int64(max(8*n*n, 16*outputs)) }

func (p *Plan) resolveEmbedding() error {
	f := p.facts
	p.Embeddings = stage.Variants(stage.Plain)
	p.ReadyRows = min(max(fewestReadyRows, p.workingNumbers()/p.numbersOfATrial()), mostReadyRows)
	p.SearchedRows = min(max(fewestSearchedRows, mostNumbers/p.numbersOfATrial()), mostSearchedRows)
	switch {
	case p.Model == head.TSMNet:
		return p.resolveTSMNet()
	case p.Embedding == stage.Plain, p.Embedding == AnyEmbedding && (!p.SearchesOnFolds() || !f.WereTrials || f.AreBanded):
		return nil
	case p.Embedding == AnyEmbedding:
		if reason := p.whyNoJoin(); reason != "" {
			p.warnf("only the plain covariance is tried, as joining other matrices of the trials needs %s", reason)
		} else {
			p.Join = p.join()
		}
		return nil
	case !f.WereTrials:
		return p.refuseEmbedding("trials of channels by time, and %s holds matrices; give the trials, or leave it out", f.Name)
	case p.Embedding == stage.Join:
		if reason := p.whyNoJoin(); reason != "" {
			return p.refuseEmbedding("%s", reason)
		}
		p.Join = p.join()
		return nil
	}
	return p.resolveVariants()
}

func (p Plan) workingNumbers() int {
	return lists.Either(p.facts.Samples > manySamples, fewNumbers, mostNumbers)
}

// numbersOfATrial counts its samples, its spectrum and a few matrices.
func (p Plan) numbersOfATrial() int {
	return p.facts.Channels * (2*p.facts.Trials.Longest + 3*p.facts.Channels)
}

func (p Plan) refuseEmbedding(format string, args ...any) error {
	return problem.Option(option.Embedding, p.Embedding, "it needs "+format, args...)
}

func needsTrials() string {
	return fmt.Sprintf("real trials in one band, which take at most a quarter of %s", option.MaxMemory)
}

// whyNoJoin completes "it needs", or is empty.
func (p Plan) whyNoJoin() string {
	switch f := p.facts; {
	case f.Trials.Shortest == 0:
		return needsTrials()
	case p.InBatches:
		return fmt.Sprintf("all the matrices within %s, and no %s or %s", option.MaxMemory, option.BatchSize, option.Epochs)
	case f.Channels > mostJoinedChannels || f.Outputs > mostJoinedOutputs:
		return fmt.Sprintf("at most %d channels and %d classes or targets", mostJoinedChannels, mostJoinedOutputs)
	}
	return ""
}

// join keeps the members that are small enough. A matrix little larger than the covariance always is.
func (p *Plan) join() *Join {
	f, geometry := p.facts, p.JoinedGeometry()
	shape := f.Trials
	shape.Channels = f.Channels
	j := &Join{Shortest: shape.Shortest, IsOfOneLength: shape.Shortest == shape.Longest, Budget: math.Inf(1)}
	if f.Channels >= manyChannels {
		j.Budget = mostTimesPlain
	}
	if shape.Shortest*muchShorter < shape.Usual {
		p.warnf("%s: its shortest trial has %d samples, where most have %d. The shortest decides which matrices are tried, so leave out "+
			"any that was cut short", f.Name, shape.Shortest, shape.Usual)
	}
	const border = 4
	largest, longest, widest := max(largestMatrix, f.Channels+border), max(p.workingNumbers()/f.Rows, ops.Triangle(f.Channels+border)), 0
	for _, m := range member.All(shape) {
		sizes := m.Sizes(f.Channels)
		features, cost := len(sizes)*ops.Triangle(sizes[0]), float64(len(sizes))*math.Pow(float64(sizes[0])/float64(f.Channels), 3)
		if sizes[0] <= largest && features <= longest && cost <= j.Budget && geometry.Check(sizes[0]) == nil { // A negative β bounds the size.
			if m.IsCovariance() {
				j.Usual = len(j.Members)
			}
			j.Members, j.Costs, widest = append(j.Members, m), append(j.Costs, cost), max(widest, features)
		}
	}

	// A member's matrices, its vectors and their copies on the device take six times the vectors. They get what the program and the
	// trials leave, and a part of a limit that even those exceed.
	trials := 8 * (f.Samples + int64(f.Rows)*int64(f.Channels*f.Channels) + int64(min(f.Rows, p.ReadyRows)*p.numbersOfATrial()))
	fitting := int(max(p.MaxMemory-ProgramBytes-trials, p.MaxMemory/8) / (8 * 6 * int64(widest)))
	j.Capacity, j.AtOnce = min(f.Rows, max(fitting, 2*Folds)), min(max(1, fitting/min(f.Rows, p.SearchedRows)), len(j.Members))
	if j.Capacity < f.Rows {
		p.warnf("joining the matrices of all the trials would exceed %s, so a sample of %d is used", option.MaxMemory, j.Capacity)
	}
	return j
}

// resolveVariants is for a named embedding. Its smallest variant may pass the usual limit of size.
func (p *Plan) resolveVariants() error {
	f, all := p.facts, stage.Variants(p.Embedding)
	if p.Variant != nil {
		all = []stage.Embedding{*p.Variant}
	}
	if f.Trials.Shortest == 0 {
		return p.refuseEmbedding("%s; those of %s are not such", needsTrials(), f.Name)
	}
	lacks := func(e stage.Embedding) string { return e.Lacks(f.Trials.Shortest, f.Trials.Longest) }
	variants := lists.Keep(all, func(e stage.Embedding) bool { return lacks(e) == "" })
	if variants == nil {
		smallest := slices.MinFunc(all, func(a, b stage.Embedding) int { return p.SizeOf(a) - p.SizeOf(b) })
		return p.refuseEmbedding("%s, and those of %s have from %d to %d samples; cut them anew, or leave it out",
			lacks(smallest), f.Name, f.Trials.Shortest, f.Trials.Longest)
	}
	limit := max(largestMatrix, slices.Min(lists.Map(variants, p.SizeOf)))
	if p.Embeddings = lists.Keep(variants, func(e stage.Embedding) bool { return p.SizeOf(e) <= limit }); !p.SearchesOnFolds() {
		p.Embeddings = p.Embeddings[:1]
	}
	if f.Capacity < f.Rows || BytesPerRow(slices.Max(lists.Map(p.Embeddings, p.SizeOf)), f.Outputs)*int64(f.Rows) > p.MaxMemory {
		return problem.Option(option.Embedding, p.Embedding, "its matrices would exceed %s; raise that, or give fewer trials", option.MaxMemory)
	}
	return nil
}
