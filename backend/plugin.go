package backend

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/gomlx/go-xla/installer"
	"github.com/gomlx/go-xla/pjrt"
)

// findPlugin returns an installed plugin, else OpenXLA's wheel, else what go-xla's installer can get.
func findPlugin(platform string) (string, error) {
	if path := installedPlugin(platform); path != "" {
		return path, nil
	}
	libraries, err := installer.DefaultHomeLibPath()
	if err != nil {
		return "", fmt.Errorf("no folder to keep the XLA plugin in; set HOME, or name a plugin with backend.OpenPlugin: %w", err)
	}
	folder := filepath.Join(libraries, "go-xla")
	if wheel, ok := cpuWheels[runtime.GOOS+"/"+runtime.GOARCH]; ok && platform == "cpu" {
		path := filepath.Join(folder, "pjrt_c_api_cpu_plugin.so")
		if _, err := os.Stat(path); err == nil {
			return path, nil
		}
		return path, wheel.install(path)
	}
	install := installAccelerator[platform]
	if platform == "cpu" {
		install = installer.CPUAutoInstall
	}
	if install != nil {
		if err := install(folder, false, installer.Quiet); err != nil {
			return "", fmt.Errorf("cannot download the %s plugin: put pjrt_c_api_%[1]s_plugin.so in %s, or name it with backend.OpenPlugin: %w",
				platform, folder, err)
		}
	}
	if path := installedPlugin(platform); path != "" {
		return path, nil
	}
	return "", fmt.Errorf(`no %s device was found on this machine: use backend.Open("cpu"), `+
		"or name the device's PJRT plugin with backend.OpenPlugin", platform)
}

// installedPlugin searches where go-xla does. It prefers the plain name, then the last version.
func installedPlugin(platform string) string {
	plugins := pjrt.AvailablePlugins()
	if path, ok := plugins[platform]; ok {
		return path
	}
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(plugins))) {
		if strings.HasPrefix(name, platform+"_") {
			return plugins[name]
		}
	}
	return ""
}

// installAccelerator has go-xla's installers for this system. They do nothing when the device is absent.
var installAccelerator = map[string]func(folder string, cache bool, verbosity installer.VerbosityLevel) error{}
