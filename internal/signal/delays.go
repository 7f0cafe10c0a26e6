package signal

// Delayed stacks copies of a trial, each later by lag samples than the one before. The copies share the trial's numbers.
func Delayed(trial [][]float64, copies, lag int) (stacked [][]float64) {
	samples := len(trial[0]) - (copies-1)*lag
	for k := range copies {
		for _, channel := range trial {
			stacked = append(stacked, channel[k*lag:k*lag+samples])
		}
	}
	return stacked
}
