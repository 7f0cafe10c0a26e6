package plan

// The thresholds by which a search is planned, each with its reason. Those of a member stand in its own file, and those of the shares
// and the penalties in package stacking.

import "gonum.org/v1/gonum/floats"

const (
	// Folds is how many the search cuts, and a validation unless it is told otherwise. More cost time, and rank no better.
	Folds = 5

	// Members are screened on at most screenedTrials, since more choose no better and their Gram matrices grow with the square. One
	// matrix takes so little time that it gets screenedMatrices, which tell the metrics apart more surely.
	screenedTrials, screenedMatrices = 500, 1000
	// fewestScreenedRows are taken however large they are, since fewer could not rank anything.
	fewestScreenedRows = 150
	// mostLearningRows give spatial filters that more rows would not improve.
	mostLearningRows = 2000
	// MostScreenedClasses leave each of them ten rows.
	MostScreenedClasses = 50
	// FewestPeople are kept in a sample for personal classifiers, so that no one person decides.
	FewestPeople = 5

	// mostNumbers bounds the trials that are held ready for the members. That is 256 MB, and a model's vectors may take twice as much.
	// It is not the user's limit of memory, so that no result depends on that.
	mostNumbers = 1 << 25
	// Trials of more than manySamples, which are 400 MB, leave only fewNumbers. A night's recording then trains within a gigabyte.
	manySamples, fewNumbers = 50 << 20, 1 << 23
	// ProgramBytes is about what the program takes before it has read anything.
	ProgramBytes = 150 << 20

	// muchShorter is how many times shorter than the usual trial one must be to get a warning. It then costs whole kinds of member.
	muchShorter = 4
	// usualLargest is the side of the largest matrix that a member makes, unless it is the channels' covariance.
	usualLargest = 68
	// From manyChannels on, a live answer is mostly decompositions, so the members together may take only so many times as long as the
	// largest matrix does.
	manyChannels, mostTimesPlain = 48, 3.5

	// networkPenalty and usualPenalty stand wherever none is searched. A network also stops early, and needs less.
	networkPenalty, usualPenalty = 1e-4, 1e-3
)

var (
	// ridgePenalties are against a summed loss, on vectors of a mean ‖v‖² of 1. They fall from nearly comparing the classes'
	// means to nearly fitting every row.
	ridgePenalties = floats.LogSpan(make([]float64, 7), 100, 0.01)
	// OtherGammas are tried under the metric that the usual one has chosen: nearly separate models, and one model for all.
	OtherGammas = []float64{30, 0}
)
