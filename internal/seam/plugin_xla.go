//go:build cgo && unix

package seam

import (
	"github.com/gomlx/compute"
	"github.com/gomlx/go-xla/compute/xla"
	"github.com/gomlx/go-xla/pjrt"
)

func xlaPlugin(be compute.Backend) (platform, path string) {
	if _, ok := be.(*xla.Backend); !ok {
		return "", ""
	}
	pluginIsLoaded()
	client := private[*pjrt.Client](be, "client")
	return client.Platform(), client.Plugin().Path()
}

// pluginIsLoaded does something only in exit_race.go.
var pluginIsLoaded = func() {}
