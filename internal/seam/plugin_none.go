//go:build !(cgo && unix)

package seam

import "github.com/gomlx/compute"

func xlaPlugin(compute.Backend) (platform, path string) { return "", "" }
