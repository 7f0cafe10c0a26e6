package message

// Keeping the panics of libraries from reaching users.

import (
	"fmt"

	"golang.org/x/sync/errgroup"
)

// Catch turns a panic into *err, when it is deferred.
func Catch(err *error) {
	switch cause := recover().(type) {
	case nil:
	case error:
		*err = cause
	default:
		*err = fmt.Errorf("%v", cause)
	}
}

// Go starts work in a group. A panic in it is the group's error: no caller could catch one in another goroutine.
func Go(group *errgroup.Group, work func() error) {
	group.Go(func() (err error) {
		defer Catch(&err)
		return work()
	})
}
