// Package guard keeps the panics of libraries from reaching users.
package guard

import "fmt"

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
