//go:build !(cgo && unix)

package xlahook

import "github.com/gomlx/compute"

func xlaPlugin(compute.Backend) (platform, path string) { return "", "" }
