// Package backend opens an XLA backend for GoMLX, and gets its PJRT plugin when the machine has none.
package backend

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/go-xla/compute/xla"

	"github.com/spdrmlr/spdrmlr/internal/seam"
	"github.com/spdrmlr/spdrmlr/internal/solver"
)

// platforms is in the order that "auto" tries them.
var platforms = []string{"tpu", "cuda", "cpu"}

// Open returns the backend "cpu", "cuda" or "tpu", or with "auto" the first of tpu, cuda and cpu that opens.
// A device that is absent is an error. TF32 is off, since it leaves float32 products three good digits.
// The environment is left as it was found. Call Finalize on the backend when done.
func Open(name string) (compute.Backend, error) { return OpenPlugin(name, "") }

// OpenPlugin is Open with the PJRT plugin in the given file, which must be for the named platform unless
// that is "auto". An empty path finds or fetches the plugin as Open does.
func OpenPlugin(name, path string) (compute.Backend, error) {
	name = strings.ToLower(name)
	if name != "auto" && !slices.Contains(platforms, name) {
		return nil, fmt.Errorf("unknown backend %q: choose cpu, cuda, tpu or auto", name)
	}
	if path != "" {
		return load(name, path)
	}
	if name != "auto" {
		path, err := findPlugin(name)
		if err != nil {
			return nil, err
		}
		return load(name, path)
	}
	for _, accelerator := range platforms[:2] {
		if be, err := Open(accelerator); err == nil {
			return be, nil
		}
	}
	return Open("cpu")
}

func load(name, path string) (compute.Backend, error) {
	var file os.FileInfo
	path, err := filepath.Abs(path)
	if err == nil {
		file, err = os.Stat(path)
	}
	if err != nil {
		return nil, fmt.Errorf("no PJRT plugin there: %w", err)
	}
	if strings.Contains(path, ",") {
		return nil, fmt.Errorf("%s: go-xla cannot load a plugin whose path has a comma; move it or link to it", path)
	}
	defer setEnvironmentFor(file)()
	be, err := xla.NewWithOptions(path+",tf32=false", nil)
	if err != nil {
		return nil, fmt.Errorf("cannot open the %s backend with the plugin %s; is the file whole, and the device present? %w", name, path, err)
	}
	info, err := Describe(be, dtypes.Float32, 1)
	if err == nil && name != "auto" && info.Platform != name {
		err = fmt.Errorf("the plugin %s is for %s, not %s; name that backend, or another plugin", path, info.Platform, name)
	}
	if err != nil {
		be.Finalize()
		return nil, err
	}
	return be, nil
}

// Info says where and how matrix functions run.
type Info struct {
	Platform string `json:"backend"` // "cpu", "cuda" or "tpu"
	Plugin   string `json:"plugin"`  // the plugin's file
	Devices  int    `json:"devices"`
	Kernel   string `json:"kernel"` // "native" or "portable"
	// Solver is "avx512", "avx2", "baseline", "cuda" or "portable".
	Solver string `json:"solver"`
	// WhyPortable says why no native solver runs.
	WhyPortable string `json:"why_portable,omitempty"`
}

// Describe tells which solver takes n×n matrices of a dtype on any backend. It fails when the environment
// variable SPDRMLR_KERNEL names no solver of this machine.
func Describe(be compute.Backend, dtype dtypes.DType, n int) (Info, error) {
	choice, err := solver.Choose(be, dtype, n)
	if err != nil {
		return Info{}, err
	}
	info := Info{Devices: be.NumDevices(), Kernel: "native", Solver: choice.Solver.String(), WhyPortable: choice.WhyPortable}
	info.Platform, info.Plugin = seam.Plugin(be)
	if choice.WhyPortable != "" {
		info.Kernel = "portable"
	}
	return info, nil
}
