package plan

import (
	"gonum.org/v1/gonum/floats"

	"github.com/spdrmlr/spdrmlr/internal/head"
)

// Every threshold by which a model is chosen, each with its reason. What a member or an embedding is, and which variants of it exist,
// stands in its own file.

const (
	// Folds is how many the search cuts, and a validation unless it is told otherwise. More cost time, and rank no better.
	Folds = 5

	// imbalance is the ratio of the largest class to the smallest from which classes are weighted. Below it, weights cost more accuracy
	// than they give the small class.
	imbalance = 4

	// rowsToAFeature is how many rows each feature needs before a reference is worth learning. With fewer, it is fitted to noise.
	rowsToAFeature = 10

	// largestMatrix bounds the rows of a matrix that is made of a trial, as the time grows with their cube.
	largestMatrix = 96
	// largestForAIM is the size beyond which a named embedding is not tried under AIM, whose mean then takes as long as all the
	// other metrics together.
	largestForAIM = 64

	// largeFit is the rows times the features times the outputs beyond which trying every metric at every penalty takes many seconds.
	largeFit = 1e7
	// EnoughHeldRows rank the candidates of a large fit, which then needs no more folds.
	EnoughHeldRows = 600
	// MostSearchedClasses are enough to rank classifiers by. A fit takes time for each pair of a row and a class.
	MostSearchedClasses = 100

	// mostSearchedRows is enough to rank members by, and their Gram matrices grow with its square.
	mostSearchedRows = 1000
	// fewestSearchedRows are searched however large the trials are, since fewer could not rank anything.
	fewestSearchedRows = 150
	// mostNumbers bounds the trials that are held ready for the members, and the vectors of one member. That is 256 MB. It is not
	// the user's limit of memory, so that no result depends on that.
	mostNumbers = 1 << 25
	// Trials of more than manySamples, which are 400 MB, leave only fewNumbers for each of those two. A night's recording then trains
	// within a gigabyte.
	manySamples, fewNumbers = 50 << 20, 1 << 23
	// Spatial filters are learned from the trials that are held ready, and any others are prepared anew for each member. Fewer than
	// fewestReadyRows would give no mean trial, and more than mostReadyRows no better one.
	fewestReadyRows, mostReadyRows = 64, 2000
	// ProgramBytes is about what the program takes before it has read anything.
	ProgramBytes = 250 << 20
	// FewestPeople are kept in a sample, so that it has several to hold out.
	FewestPeople = 5
	// MostWeighedRows is how many the weights of narrow bands are found on. Each step of that inverts a matrix of this size.
	MostWeighedRows = 200
	// LeastWeight is the share of the heaviest narrow band's weight below which one is dropped. Each costs a decomposition.
	LeastWeight = 0.01

	// Before any row is seen, the covariance has the UsualShare and every other member none. That belief weighs as much as
	// PriorRows held-out rows. Without it, a few dozen rows give the largest share to whichever member was lucky.
	UsualShare, PriorRows = 0.5, 2
	// WorthwhileShare is the least part of all the shares for which a member is computed.
	WorthwhileShare = 0.02
	// LeastGain, times the number of classes, is the least that answers are multiplied by to become logits. That is half of what
	// answers that are right on average need. With less, a few unlucky rows would leave a model naming the commonest class.
	LeastGain = 0.5
	// A regression's answers are multiplied by no less than LeastSlope, which keeps their order, and no more than MostSlope, as ridge
	// has chosen its shrinkage already.
	LeastSlope, MostSlope = 0.01, 2

	// muchShorter is how many times shorter than the usual trial one must be to get a warning. It then costs whole kinds of member.
	muchShorter = 4
	// mostJoinedChannels and mostJoinedOutputs are where trying every member would take many minutes.
	mostJoinedChannels, mostJoinedOutputs = 256, 256
	// From manyChannels on, a live answer is mostly decompositions, so the members together may take only so many times as long as the
	// covariance does.
	manyChannels, mostTimesPlain = 48, 3.5

	// networkPenalty and usualPenalty stand wherever none is searched. A network also stops early, and needs less.
	networkPenalty, usualPenalty = 1e-4, 1e-3
)

var (
	// allPenalties fall, so that each fit starts near its optimum. Beyond them a model is constant, or a fit does not converge.
	allPenalties = []float64{10, 1, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7}
	// firstPenalties are where most winners lie. The others are tried only for a winner at the edge.
	firstPenalties = allPenalties[2:7]

	// ridgePenalties are against a summed loss, on vectors of a mean ‖v‖² of 1. They fall from nearly comparing the classes'
	// means to nearly fitting every row.
	ridgePenalties = floats.LogSpan(make([]float64, 7), 100, 0.01)

	// Gammas are two paths from the usual γ: toward separate models, and toward one model. Each is followed for as long as it helps.
	Gammas = [][]float64{{head.UsualGamma, 30, 300}, {head.UsualGamma, 1, 0.3, 0.1}}
)

// JoinedGamma gives a person's own weights and the shared ones an equal say in a joined model. Searching it would repeat all the members.
const JoinedGamma = 1
