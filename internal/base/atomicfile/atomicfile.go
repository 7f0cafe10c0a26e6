//go:build !windows

// Package atomicfile replaces a file with one that is whole, or leaves it as it was.
//
// It may import only internal/base.
package atomicfile

import "github.com/google/renameio/v2"

// Write keeps the permissions of a file that exists, and obeys the umask for a new one.
func Write(path string, data []byte) error { return renameio.WriteFile(path, data, 0o644) }
