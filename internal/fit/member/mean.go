package member

// mean borders the covariance with each channel's mean, for sensors whose level matters, as an accelerometer's does.
var mean = kind{
	name:    "mean",
	meaning: "the covariance bordered by each channel's mean",
	variants: func(s *Sample) []Member {
		if !s.hasOffsets() {
			return nil
		}
		steps, rows := s.withOffsets(largestMatrix)
		return []Member{{Coefficients: 1, Matrices: []Steps{steps.then(covariance(rows, s.Shortest)...).then(borderedByMean()...)}}}
	},
	describe:    named("each channel's mean"),
	counterpart: "mean",
}
