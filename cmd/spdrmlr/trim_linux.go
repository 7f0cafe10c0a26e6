//go:build cgo

package main

// #include <stdlib.h>
// #ifdef __GLIBC__
// #include <malloc.h>
// static void trim(void) { malloc_trim(0); }
// #else
// static void trim(void) {}
// #endif
import "C"

import (
	"sync"
	"time"
)

// keepTrimming starts to return to the system the memory that XLA has freed. glibc would keep it in an arena for each
// thread, which adds up to a hundred megabytes or more.
var keepTrimming = sync.OnceFunc(func() {
	go func() {
		for range time.Tick(time.Second / 2) {
			C.trim()
		}
	}()
})
