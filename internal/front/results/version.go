package results

import (
	"fmt"
	"path/filepath"
	"runtime/debug"
)

// Release is the version of the command and of the Python package.
const Release = "0.4.0"

// Version returns the release and commit of this program, and the versions of Go and GoMLX.
func Version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return Release
	}
	text := fmt.Sprintf("%s (%s), %s", Release, commitOf(info), info.GoVersion)
	for _, module := range info.Deps {
		if name := filepath.Base(module.Path); name == "gomlx" || name == "go-xla" {
			text += fmt.Sprintf(", %s %s", name, module.Version)
		}
	}
	return text
}

// commitOf describes the commit that `go build` or `go install` recorded in the binary. `go run` records none.
func commitOf(info *debug.BuildInfo) string {
	settings := map[string]string{}
	for _, setting := range info.Settings {
		settings[setting.Key] = setting.Value
	}
	switch commit := settings["vcs.revision"]; {
	case commit == "" || filepath.Base(info.Main.Path) != "spdrmlr": // It would be that of a program that imports this one.
		return "commit unknown; `go build -buildvcs=true` notes it"
	case settings["vcs.modified"] == "true":
		return fmt.Sprintf("commit %.12s, with changes", commit)
	default:
		return fmt.Sprintf("commit %.12s", commit)
	}
}
