// Package member has the matrices that a joined model may make of a trial. Each kind is one file, which says all there is to know
// of it: which variants are tried, how large they are, how they are computed on the host and in a graph, and what they are called.
package member

import (
	"fmt"
	"slices"

	"github.com/gomlx/gomlx/core/graph"

	"github.com/spdrmlr/spdrmlr/internal/lists"
	"github.com/spdrmlr/spdrmlr/internal/signal"
)

// A Member is one way to make matrices of a trial. Each kind uses its own few fields. A model's file keeps it as JSON.
type Member struct {
	Kind string `json:"kind"`
	// Coefficients is how many cosines describe the shape of each channel.
	Coefficients int           `json:"coefficients,omitempty"`
	Parts        int           `json:"parts,omitempty"`
	Copies       int           `json:"copies,omitempty"`
	Lag          int           `json:"lag,omitempty"`
	Bands        []signal.Band `json:"bands,omitempty"`
	// Sources is how many spatial filters are to be learned, and Filters has them once they are. Differenced takes the differences
	// between successive samples first.
	Sources     int         `json:"sources,omitempty"`
	Filters     [][]float64 `json:"filters,omitempty"`
	Differenced bool        `json:"differenced,omitempty"`
	// OAS shrinks a covariance that has few samples for its size.
	OAS bool `json:"oas,omitempty"`
}

// A kind is what differs between the members.
type kind struct {
	name string
	// variants lists those that trials of a shape allow.
	variants func(s Shape) []Member
	// sizes has the side of each matrix. It is nil where the member's settings make no sense.
	sizes    func(m Member, channels int) []int
	matrices func(m Member, t *Trial) [][]float64
	build    func(m Member, t Nodes) []*graph.Node
	describe func(m Member, a Axes) string
	// meaning says what its matrices are, for a methods paragraph.
	meaning string
	// counterpart names the one embedding that sees the most of what this member does.
	counterpart func(m Member) string

	// The rest may be left out.

	// learn fits the member to the trials of each class.
	learn func(m Member, classes [][]*Trial) (Member, error)
	// weighs holds if the labels decide how much each matrix counts.
	weighs bool
	// isTimeLocked holds if it matters when in the trial something happens.
	isTimeLocked func(m Member) bool
	// places says where in the trial or in the spectrum each of several matrices looks.
	places func(m Member, a Axes) []string
}

// kinds are in the order in which members are listed.
var kinds = []*kind{&plain, &shrunk, &waveform, &parts, &delays, &bands, &lines, &evoked}

// kind is nil for a name that is not known.
func (m Member) kind() *kind {
	if at := slices.IndexFunc(kinds, func(k *kind) bool { return k.name == m.Kind }); at >= 0 {
		return kinds[at]
	}
	return nil
}

// A Shape is what the trials of a set are like.
type Shape struct {
	Channels int
	// Shortest and Longest are in samples.
	Shortest, Longest int
	// Usual is the median.
	Usual int
	// IsShrunk holds if the set's own covariances are, by its estimator.
	IsShrunk bool
}

// All lists every member that trials of a shape allow.
func All(s Shape) (members []Member) {
	for _, k := range kinds {
		for _, m := range k.variants(s) {
			m.Kind = k.name
			members = append(members, m)
		}
	}
	return members
}

// Sizes has the side of each of the member's matrices.
func (m Member) Sizes(channels int) []int { return m.kind().sizes(m, channels) }

// Check reports why a member from a file cannot take trials of that many channels and samples.
func (m Member) Check(channels, samples int) error {
	isFilter := func(filter []float64) bool { return len(filter) == channels }
	isBand := func(band signal.Band) bool { return 0 <= band[0] && band[0] < band[1] && band[1] < 1 }
	counts := []int{m.Coefficients, m.Parts, m.Copies, m.Lag, m.Sources}
	const mostOfAnything = 1024
	switch {
	case m.kind() == nil:
		return fmt.Errorf("it has the unknown member %q", m.Kind)
	case slices.Min(counts) < 0, slices.Max(counts) > mostOfAnything, m.Sizes(channels) == nil,
		lists.Count(m.Filters, isFilter) != m.Sources, lists.Count(m.Bands, isBand) != len(m.Bands),
		samples < max(2, 2*m.Parts, (m.Copies-1)*m.Lag+2):
		return fmt.Errorf("its member %q does not fit its trials", m.Kind)
	}
	return nil
}

// Matrices returns the member's of one trial.
func (m Member) Matrices(t *Trial) [][]float64 { return m.kind().matrices(m, t) }

// Build is Matrices in a graph.
func (m Member) Build(t Nodes) []*graph.Node { return m.kind().build(m, t) }

// Learns holds if the labels have a say in the member's matrices.
func (m Member) Learns() bool { return m.kind().learn != nil }

// Learn fits the member to the trials of each class. One that learns nothing stays as it is.
func (m Member) Learn(classes [][]*Trial) (Member, error) {
	if !m.Learns() {
		return m, nil
	}
	return m.kind().learn(m, classes)
}

// Weighs holds if the labels decide how much each of the member's matrices counts. It has one for each of its Bands.
func (m Member) Weighs() bool { return m.kind().weighs }

// IsTimeLocked holds if it matters when in the trial something happens.
func (m Member) IsTimeLocked() bool { return m.kind().isTimeLocked != nil && m.kind().isTimeLocked(m) }

// IsPlain holds for the set's own covariance.
func (m Member) IsPlain() bool { return m.Kind == plain.name }

// IsCovariance holds for that, and for the same with OAS.
func (m Member) IsCovariance() bool { return m.IsPlain() || m.Kind == shrunk.name }

// Counterpart names the embedding that sees the most of what the member does, for a model that takes one matrix.
func (m Member) Counterpart() string { return m.kind().counterpart(m) }

// Meaning says what the matrices of a kind are.
func Meaning(kind string) string {
	if k := (Member{Kind: kind}).kind(); k != nil {
		return k.meaning
	}
	return kind
}

// Describe names the member in a few words.
func (m Member) Describe(a Axes) string { return m.kind().describe(m, a) }

// Places says where each of the member's matrices looks. It is nil for a member that has only one.
func (m Member) Places(a Axes) []string {
	if m.kind().places == nil {
		return nil
	}
	return m.kind().places(m, a)
}

func always[T any](value T) func(Member) T { return func(Member) T { return value } }

// Axes turn frequencies and times into words. The zero value is for trials whose rate is not known.
type Axes struct {
	Rate float64
	// Window is the trial's start and end, in seconds from its event.
	Window [2]float64
}

func (a Axes) band(b signal.Band) string {
	if a.Rate == 0 {
		return fmt.Sprintf("%.3g–%.3g cycles per sample", b[0], b[1])
	}
	return fmt.Sprintf("%.3g–%.3g Hz", b[0]*a.Rate, b[1]*a.Rate)
}

// stretch takes two shares of the trial.
func (a Axes) stretch(from, to float64) string {
	if a.Rate == 0 {
		return fmt.Sprintf("from %.0f%% to %.0f%% of its length", 100*from, 100*to)
	}
	length := a.Window[1] - a.Window[0]
	return fmt.Sprintf("%.3g to %.3g s", a.Window[0]+from*length, a.Window[0]+to*length)
}
