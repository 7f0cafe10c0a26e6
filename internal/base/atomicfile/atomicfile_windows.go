package atomicfile

import (
	"bytes"

	"github.com/natefinch/atomic"
)

// Write replaces the file at path. It uses another library than on Unix, because renameio does not build for Windows.
func Write(path string, data []byte) error { return atomic.WriteFile(path, bytes.NewReader(data)) }
