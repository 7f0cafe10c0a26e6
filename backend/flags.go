package backend

import (
	"fmt"
	"os"
	"runtime"
)

// The size of the plugin in the wheel for linux/amd64. XLA aborts on a flag that it does not know, so flags are
// given only to the one build that they were tried on.
const triedPluginBytes = 259284552

// compileQuickly sets XLA_FLAGS, unless the user has, until restore is called. XLA reads them once, at its first
// compilation. With these a graph compiles in about two thirds of the time, and runs as fast.
func compileQuickly(plugin os.FileInfo) (restore func()) {
	const variable = "XLA_FLAGS"
	if _, set := os.LookupEnv(variable); set || plugin.Size() != triedPluginBytes {
		return func() {}
	}
	// Both calls fail only on a malformed name.
	_ = os.Setenv(variable, fmt.Sprint("--xla_cpu_use_fusion_emitters=false --xla_cpu_parallel_codegen_split_count=", runtime.NumCPU()))
	return func() { _ = os.Unsetenv(variable) }
}
