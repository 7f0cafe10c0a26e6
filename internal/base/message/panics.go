package message

// This file turns the panics of libraries into errors.

import (
	"fmt"

	"golang.org/x/sync/errgroup"
)

// Catch recovers from a panic and stores it in *err. It must be deferred directly.
func Catch(err *error) {
	switch cause := recover().(type) {
	case nil:
	case error:
		*err = cause
	default:
		*err = fmt.Errorf("%v", cause)
	}
}

// Go runs work in a group, and turns a panic into the group's error, which the caller's goroutine could not do.
func Go(group *errgroup.Group, work func() error) {
	group.Go(func() (err error) {
		defer Catch(&err)
		return work()
	})
}
