package member

import "github.com/spdrmlr/spdrmlr/internal/base/lists"

// plain is the covariance, which holds each channel's power and what the channels share.
var plain = kind{
	name:    Plain,
	meaning: "the covariance",
	variants: func(s *Sample) []Member {
		if steps, rows := s.reduced(&Step{Op: Centred}, s.Channels); rows < s.Channels {
			return []Member{{Matrices: []Steps{steps.then(covariance(rows, s.Shortest)...)}}}
		}
		return []Member{OwnCovariance()}
	},
	describe:    named("the covariance"),
	counterpart: Plain,
}

// shrunk is the same with OAS. That helps even with many samples, where those are far from independent, as after a narrow filter.
var shrunk = kind{
	name:    "oas",
	meaning: "the covariance with oracle approximating shrinkage",
	variants: func(s *Sample) []Member {
		steps, rows := s.reduced(&Step{Op: Centred}, s.Channels)
		steps = lists.Either(rows < s.Channels, steps.then(&Step{Op: Covariance}), nil)
		return []Member{{Matrices: []Steps{steps.then(regularised(!s.IsShrunk)...)}}}
	},
	describe:    named("the covariance, shrunk by OAS"),
	counterpart: Plain,
}
