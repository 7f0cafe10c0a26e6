//go:build cgo && unix

package backend

// go-xla's installers, for the plugins that are not OpenXLA's wheel.

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gomlx/go-xla/installer"

	"github.com/spdrmlr/spdrmlr/internal/base/message"
	"github.com/spdrmlr/spdrmlr/internal/base/option"
)

// The installers are added to on the systems that have accelerators.
var (
	installers = map[string]func(folder string, cache bool, verbosity installer.VerbosityLevel) error{"cpu": installer.CPUAutoInstall}
	hasGPU     = installer.HasNvidiaGPU
)

// NVIDIA's compiler and libraries must lie beside the CUDA plugin, just as pip lays them out.
const pipFolder = "pip"

func advice(platform, folder string) string {
	switch platform {
	case "tpu":
		return fmt.Sprintf("Run `pip install --target '%s' libtpu`, and try again", filepath.Join(folder, pipFolder))
	case "cuda":
		cudaPackage := fmt.Sprintf("jax-%s-plugin[with-cuda]==%s", cudaToolkit(), cudaPluginVersion)
		return fmt.Sprintf("Run `pip install --target '%s' '%s'`, which gets the plugin with the compiler and libraries that it needs, "+
			"and try again. With no network, run that elsewhere and copy the folder", filepath.Join(folder, pipFolder), cudaPackage)
	}
	return fmt.Sprintf("Put pjrt_c_api_%s_plugin.so in %s, or name it with %s", platform, folder, option.Plugin)
}

func install(platform, folder string) (string, error) {
	message.Notice("downloading the %s plugin to %s; this is done once, and may take minutes", platform, folder)
	err := runInstaller(platform, folder)
	path := installedPlugin(platform)
	if err != nil || path == "" {
		return "", fmt.Errorf("cannot download the %s plugin. %s. The cause: %w",
			platform, advice(platform, folder), cmp.Or(err, errors.New("the installer left none")))
	}
	return path, nil
}

func runInstaller(platform, folder string) error {
	if platform != "cpu" { // these come from the package index, whose silence they would wait out
		if _, err := packageIndex.about(wheelProject); err != nil {
			return err
		}
	}
	environment.Lock()
	defer environment.Unlock()
	// Even when told to be quiet they print, and stdout is for results.
	defer func(stdout *os.File) { os.Stdout = stdout }(os.Stdout)
	os.Stdout = os.Stderr
	run := func() (any, error) { return nil, installers[platform](folder, false, installer.Quiet) }
	_, err := within(packageIndex.transfer, "the download", run)
	return err
}
