//go:build !(cgo && unix)

package solver

import "errors"

func cpuSolvers() []Solver { return nil }

func registerCPU(string) error { return errors.New("this build has no C kernels") }
