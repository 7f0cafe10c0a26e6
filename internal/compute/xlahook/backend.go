package xlahook

import (
	"maps"
	"reflect"
	"strings"
	"sync"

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

// OnHost reports whether a backend computes on the processor that runs the program.
func OnHost(be compute.Backend) bool {
	platform, _ := Plugin(be)
	return platform == "cpu" || platform == GoPlatform
}

// states is the one table of what belongs to backends. GoMLX's Backend has no place for a value of ours.
var states = struct {
	sync.Mutex
	of map[stateKey]any
}{of: map[stateKey]any{}}

type stateKey struct {
	backend compute.Backend
	part    reflect.Type
}

// State returns the backend's own value of type T, which starts as the zero value. The solver keeps its self-checks there, and package
// device its compiled graphs. The state of a finalised backend is dropped when another backend is first used.
func State[T any](be compute.Backend) *T {
	key := stateKey{be, reflect.TypeFor[T]()}
	states.Lock()
	defer states.Unlock()
	if states.of[key] == nil {
		maps.DeleteFunc(states.of, func(old stateKey, _ any) bool { return old.backend.IsFinalized() })
		states.of[key] = new(T)
	}
	return states.of[key].(*T)
}
