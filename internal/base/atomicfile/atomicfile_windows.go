package atomicfile

import (
	"bytes"

	"github.com/natefinch/atomic"
)

// Write uses another library here, as renameio does not build for Windows.
func Write(path string, data []byte) error { return atomic.WriteFile(path, bytes.NewReader(data)) }
