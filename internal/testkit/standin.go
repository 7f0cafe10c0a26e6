package testkit

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spdrmlr/spdrmlr/internal/compute/xlahook"
)

// CompileC builds a source that includes PJRT's header, and returns the file.
func CompileC(t testing.TB, source, name string, flags ...string) string {
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/gomlx/go-xla").Output()
	require.NoError(t, err)
	built, headers := filepath.Join(t.TempDir(), name), filepath.Join(strings.TrimSpace(string(module)), "pjrt")
	output, err := exec.Command(cmp.Or(os.Getenv("CC"), "cc"), append(flags, "-I", headers, "-o", built, source, "-ldl")...).CombinedOutput()
	require.NoError(t, err, string(output))
	return built
}

// StandInTPU returns a plugin that computes on the CPU, but is as strict as a TPU's.
func StandInTPU(t testing.TB) string {
	_, cpu := xlahook.Plugin(Named(t, "cpu"))
	return CompileC(t, Testdata("standin.c"), "standin.so", "-shared", "-fPIC", fmt.Sprintf("-DCPU_PLUGIN=%q", cpu))
}
