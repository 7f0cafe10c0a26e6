//go:build cgo && unix

package solver

import "github.com/spdrmlr/spdrmlr/internal/compute/solver/cpu"

// cpuSolvers are those for XLA's CPU backend that this processor can run, the fastest last.
func cpuSolvers() (solvers []Solver) {
	for _, s := range cpu.Available() {
		solvers = append(solvers, s)
	}
	return solvers
}

func registerCPU(plugin string) error { return cpu.Register(plugin) }
