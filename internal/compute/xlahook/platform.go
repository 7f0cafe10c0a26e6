package xlahook

import (
	"strings"

	"github.com/gomlx/compute"
)

// GoPlatform is the platform of GoMLX's backend in plain Go.
const GoPlatform = "go"

// Plugin returns the platform ("cpu", "cuda", "tpu", …) and the file of an XLA backend's plugin.
// Any other backend has no file, and its platform is Go or its own name.
func Plugin(be compute.Backend) (platform, path string) {
	if platform, path := xlaPlugin(be); path != "" {
		return strings.ToLower(platform), path
	}
	if be.String() == GoPlatform {
		return GoPlatform, ""
	}
	return be.Name(), ""
}

// OnHost holds for the backends that compute on the processor that runs the program.
func OnHost(be compute.Backend) bool {
	platform, _ := Plugin(be)
	return platform == "cpu" || platform == GoPlatform
}
