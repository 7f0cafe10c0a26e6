// Package spdrmlr is the front page of a library that classifies symmetric positive definite (SPD) matrices, such as the covariances
// of EEG, EMG, fMRI or radar. Its core is SPDRMLR, Riemannian multinomial logistic regression, as a GoMLX layer. This package itself
// holds only the two kinds of error that the others return.
//
// # Where to begin
//
// Everything runs on a backend, which [github.com/spdrmlr/spdrmlr/backend.Open] gives.
//
// To classify your data, read it with package [github.com/spdrmlr/spdrmlr/dataset], and call
// [github.com/spdrmlr/spdrmlr/train.Fit]. That finds a good model with no options. [github.com/spdrmlr/spdrmlr/train.CrossValidate]
// says how good, and package [github.com/spdrmlr/spdrmlr/report] makes a page of it.
//
// To use a trained model in a program or a device, see package [github.com/spdrmlr/spdrmlr/models]. It loads, predicts, and answers
// live samples. With the backend "go" it needs no C and no plugin.
//
// To build a model of your own in GoMLX, start from [github.com/spdrmlr/spdrmlr/layers.NewSPDRMLR]. Package
// [github.com/spdrmlr/spdrmlr/layers] has the blocks that go before it, package [github.com/spdrmlr/spdrmlr/networks] seven
// published networks, and package [github.com/spdrmlr/spdrmlr/manifold] the geometry.
//
// Each of those packages has examples that run. The manual is in the folder docs, where go.md is the page for Go.
//
// # Errors
//
// Code that builds a graph panics on a wrong shape or setting, as GoMLX's does, and GoMLX's Exec returns that as an error.
// Everything else returns errors. One that a user can mend is an [*OptionError] or a [*DataError].
package spdrmlr
