//go:build !windows

// Package atomicfile replaces a file atomically, so that a failed write leaves the old file as it was.
//
// It may import only internal/base.
package atomicfile

import "github.com/google/renameio/v2"

// Write replaces the file at path. It keeps the permissions of an existing file, and obeys the umask for a new one.
func Write(path string, data []byte) error { return renameio.WriteFile(path, data, 0o644) }
