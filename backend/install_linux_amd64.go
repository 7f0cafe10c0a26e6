//go:build cgo

package backend

import "github.com/gomlx/go-xla/installer"

func init() {
	installers["cuda"] = func(folder string, cache bool, verbosity installer.VerbosityLevel) error {
		return installer.CudaInstall(cudaToolkit(), cudaPluginVersion, folder, cache, verbosity)
	}
	installers["tpu"] = func(folder string, cache bool, verbosity installer.VerbosityLevel) error {
		return installer.TPUInstall("tpu", "latest", folder, cache, verbosity)
	}
}
