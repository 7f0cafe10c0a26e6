package results

import (
	"cmp"
	"fmt"
	"path/filepath"
	"runtime/debug"
)

// Version names this program's, and those of Go and GoMLX.
func Version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "unknown"
	}
	text := fmt.Sprintf("%s, %s", cmp.Or(info.Main.Version, "(devel)"), info.GoVersion)
	for _, module := range info.Deps {
		if name := filepath.Base(module.Path); name == "gomlx" || name == "go-xla" {
			text += fmt.Sprintf(", %s %s", name, module.Version)
		}
	}
	return text
}
