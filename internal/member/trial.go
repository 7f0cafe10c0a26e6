package member

import (
	"sync"

	"github.com/spdrmlr/spdrmlr/internal/signal"
)

// A Trial is what the steps start from. Many goroutines may use it at once.
type Trial struct {
	length           int
	covariance       func() []float64
	offsets, centred func() signal.Samples
	spectrum         func() signal.Spectrum
}

// NewTrial takes functions that give a trial's scaled channels less the training set's mean, and its conditioned covariance.
// pass is the band that the trial was filtered to, if any. The trial computes everything anew each time that it is asked.
func NewTrial(length int, samples func() signal.Samples, covariance func() []float64, pass signal.Band) *Trial {
	return &Trial{
		length: length, covariance: covariance,
		offsets:  func() signal.Samples { return signal.Within(samples(), pass) },
		centred:  func() signal.Samples { return signal.Centre(signal.Within(samples(), pass)) },
		spectrum: func() signal.Spectrum { return signal.SpectrumOf(samples().AllRows()) },
	}
}

// Cached returns a trial that keeps what it has computed, which takes up to three times the memory of its samples.
func (t *Trial) Cached() *Trial {
	return &Trial{t.length, sync.OnceValue(t.covariance), sync.OnceValue(t.offsets), sync.OnceValue(t.centred), sync.OnceValue(t.spectrum)}
}
