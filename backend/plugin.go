//go:build cgo && unix

package backend

// Finding a plugin by its name. go-xla's own search loads every plugin that it meets, and does not survive a damaged one.

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/gomlx/go-xla/installer"
	"github.com/gomlx/go-xla/pjrt"

	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/base/option"
)

// findPlugin returns an installed plugin, else OpenXLA's wheel, else what go-xla's installer can get.
func findPlugin(platform string, downloads bool) (string, error) {
	if !seemsPresent(platform) {
		return "", fmt.Errorf("no %s device was found on this machine: use %s, or name the device's PJRT plugin with %s",
			platform, option.CPUBackend, option.Plugin)
	}
	if path := cmp.Or(installedPlugin(platform), pipPlugin(platform)); path != "" {
		return path, nil
	}
	if err := checkCard(platform, ""); err != nil {
		return "", err
	}
	folder, err := homeFolder()
	if err != nil {
		return "", fmt.Errorf("no folder to keep the XLA plugin in; set HOME, or name a plugin with %s: %w", option.Plugin, err)
	}
	if wheel, ok := cpuWheels[runtime.GOOS+"/"+runtime.GOARCH]; ok && platform == "cpu" {
		path := filepath.Join(folder, "pjrt_c_api_cpu_plugin.so")
		if !downloads {
			return "", fmt.Errorf("XLA's CPU plugin is not installed, and downloads are forbidden. %s", wheel.advice(path))
		}
		return path, wheel.install(path)
	}
	if !downloads {
		return "", fmt.Errorf("the %s plugin is not installed, and downloads are forbidden. %s", platform, advice(platform, folder))
	}
	return install(platform, folder)
}

// seemsPresent reports whether the machine seems to have a platform's device. It is cheap, and loads nothing.
func seemsPresent(platform string) bool {
	switch platform {
	case "cuda":
		return hasGPU()
	case "tpu":
		return hasTPU() || installedPlugin(platform) != ""
	}
	return true
}

func homeFolder() (string, error) {
	libraries, err := installer.DefaultHomeLibPath()
	return filepath.Join(libraries, "go-xla"), err
}

// installedPlugin returns the file of a platform's plugin, or "". It prefers the earlier folder, and in it the plain
// name and then the last version.
func installedPlugin(platform string) string {
	patterns := []string{"pjrt_c_api_%s_plugin.*", "pjrt[-_]plugin[-_]%s.*", "pjrt_c_api_%s_*_plugin.*", "xla_%s_pjrt.so"}
	for _, folder := range pluginFolders() {
		for _, pattern := range patterns {
			names, _ := fs.Glob(os.DirFS(folder), fmt.Sprintf(pattern, platform)) // the patterns are well formed
			names = lists.Keep(names, func(name string) bool { return filepath.Ext(name) == ".so" || filepath.Ext(name) == ".dylib" })
			if names != nil {
				return filepath.Join(folder, slices.Max(names))
			}
		}
	}
	return ""
}

// pipPlugin finds an accelerator's plugin where pip put it. Of CUDA's it prefers the one that suits the card.
func pipPlugin(platform string) string {
	var files []string
	switch platform {
	case "tpu":
		if named := os.Getenv("TPU_LIBRARY_PATH"); named != "" { // as JAX and PyTorch read it
			return named
		}
		files = []string{"libtpu/libtpu.so", "libtpu.so"}
	case "cuda":
		for _, name := range append([]string{cudaToolkit()}, lists.Map(toolkits, func(t toolkit) string { return t.name })...) {
			files = append(files, "jax_plugins/xla_"+name+"/xla_cuda_plugin.so")
		}
	}
	for _, file := range files {
		for _, folder := range slices.Concat(packageFolders(), pluginFolders(), []string{"/lib"}) {
			if _, err := os.Stat(filepath.Join(folder, file)); err == nil {
				return filepath.Join(folder, file)
			}
		}
	}
	return ""
}

// packageFolders are where pip installs: the one that our advice names, the one that holds our own Python package, and Python's usual.
func packageFolders() []string {
	folders := lists.Map(pluginFolders(), func(folder string) string { return filepath.Join(folder, pipFolder) })
	if program, err := os.Executable(); err == nil {
		folders = append(folders, filepath.Join(program, "..", "..", ".."))
	}
	home, _ := os.UserHomeDir()
	for _, prefix := range []string{os.Getenv("VIRTUAL_ENV"), os.Getenv("CONDA_PREFIX"), filepath.Join(home, ".local"), "/usr/local", "/usr"} {
		found, _ := fs.Glob(os.DirFS(prefix), "lib/python3*/*-packages") // A prefix that is not set has none.
		folders = append(folders, lists.Map(found, func(folder string) string { return filepath.Join(prefix, folder) })...)
	}
	return folders
}

// pluginFolders are where go-xla looks. The one that we install to is always among them.
func pluginFolders() (folders []string) {
	chosen, isChosen := os.LookupEnv(pjrt.PJRTPluginPathsEnv)
	folders = filepath.SplitList(chosen)
	if home, err := homeFolder(); err == nil {
		folders = append(folders, home, filepath.Join(home, "nvidia"), filepath.Join(home, "..", "gomlx", "pjrt"))
	}
	if isChosen {
		return folders
	}
	multiarch, _ := filepath.Glob("/usr/lib/*-linux-gnu")
	return slices.Concat(folders, []string{"/usr/local/lib/go-xla", "/usr/local/lib/go-xla/nvidia", "/usr/local/lib/gomlx/pjrt"},
		filepath.SplitList(os.Getenv("LD_LIBRARY_PATH")), filepath.SplitList(os.Getenv("DYLD_LIBRARY_PATH")),
		[]string{"/usr/local/lib", "/usr/lib"}, multiarch)
}
