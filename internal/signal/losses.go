package signal

import (
	"fmt"
	"strings"
)

// Losses counts the windows that were lost, by the reason.
type Losses map[error]int

// Count takes a window's Lost, and holds if it was.
func (l *Losses) Count(reason error) bool {
	if reason == nil {
		return false
	}
	if *l == nil {
		*l = Losses{}
	}
	(*l)[reason]++
	return true
}

// Describe is like "3 of 45 windows are left out (3 where the window crosses a gap)".
func (l Losses) Describe(kept int) string {
	var parts []string
	lost := 0
	for _, reason := range []error{ErrOutside, ErrGap, ErrMissing, ErrTooLate, ErrNoCovariance} {
		if l[reason] > 0 {
			parts, lost = append(parts, fmt.Sprintf("%d where the window %s", l[reason], reason)), lost+l[reason]
		}
	}
	return fmt.Sprintf("%d of %d windows are left out (%s)", lost, lost+kept, strings.Join(parts, "; "))
}
