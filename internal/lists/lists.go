// Package lists has what package slices lacks for working with row numbers.
package lists

// Range returns from, from + 1, …, to − 1.
func Range(from, to int) []int {
	numbers := make([]int, to-from)
	for i := range numbers {
		numbers[i] = from + i
	}
	return numbers
}

// Pick returns the given rows, in that order, or nil of nil.
func Pick[T any](all []T, rows []int) []T {
	if all == nil {
		return nil
	}
	picked := make([]T, len(rows))
	for i, row := range rows {
		picked[i] = all[row]
	}
	return picked
}
