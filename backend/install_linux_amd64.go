//go:build cgo

package backend

import "github.com/gomlx/go-xla/installer"

func init() {
	installers["cuda"], installers["tpu"], hasTPU = installer.CudaAutoInstall, installer.TPUAutoInstall, installer.HasTPU
}
