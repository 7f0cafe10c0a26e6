package backend

import "github.com/gomlx/go-xla/installer"

func init() {
	installAccelerator["cuda"] = installer.CudaAutoInstall
	installAccelerator["tpu"] = installer.TPUAutoInstall
}
