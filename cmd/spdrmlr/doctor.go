package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/gomlx/compute/dtypes"
	"github.com/spf13/cobra"

	"github.com/spdrmlr/spdrmlr/backend"
	"github.com/spdrmlr/spdrmlr/internal/base/lists"
	"github.com/spdrmlr/spdrmlr/internal/front/page"
	"github.com/spdrmlr/spdrmlr/internal/front/results"
	"github.com/spdrmlr/spdrmlr/train"
)

func doctorCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Show the plugin, devices and solver, and check the layer against known results",
		Args:  takes(0, 0),
		RunE:  func(command *cobra.Command, _ []string) error { return a.doctor(command.Context()) },
	}
	a.jsonFlag(command.Flags())
	return command
}

// A checkup is the worst of the metrics' relative errors at one size.
type checkup struct {
	DType    string      `json:"dtype"`
	Size     int         `json:"size"`
	Solver   string      `json:"solver"`
	Value    train.Score `json:"value_error,omitzero"`
	Gradient train.Score `json:"gradient_error,omitzero"`
	OK       bool        `json:"ok"`
	// WhyPortable is empty where a native solver runs.
	WhyPortable string `json:"why_portable,omitempty"`
}

func (a *app) doctor(ctx context.Context) error {
	if err := a.openBackend(); err != nil {
		return err
	}
	info, err := backend.Describe(a.be, dtypes.Float32, 1)
	if err != nil {
		return err
	}
	types, sizes := []dtypes.DType{dtypes.Float32, dtypes.Float64}, []int{5, 40}
	switch info.Platform {
	case "tpu":
		types = types[:1]
	case "cuda":
		sizes = append(sizes, 128) // each of these has a kernel of its own
	}
	checkups, healthy := []checkup{}, true
	for _, dtype := range types {
		for _, n := range sizes {
			c, err := a.checkUp(dtype, n)
			if err = errors.Join(err, ctx.Err()); err != nil {
				return err
			}
			checkups, healthy = append(checkups, c), healthy && c.OK
		}
	}
	if a.json {
		err = a.printJSON(struct {
			backend.Info
			Checks []checkup `json:"checks"`
			OK     bool      `json:"ok"`
		}{info, checkups, healthy})
	} else {
		a.printCheckups(info, checkups)
	}
	if !healthy {
		return errors.New("the layer gives wrong results on this device; try SPDRMLR_KERNEL=portable, or --backend cpu")
	}
	return err
}

func (a *app) checkUp(dtype dtypes.DType, n int) (checkup, error) {
	info, err := backend.Describe(a.be, dtype, n)
	if err != nil {
		return checkup{}, err
	}
	checks, err := verifyLayer(a.be, dtype, n)
	c := checkup{DType: strings.ToLower(dtype.String()), Size: n, Solver: info.Solver, WhyPortable: info.WhyPortable}
	for _, check := range checks {
		c.Value, c.Gradient = max(c.Value, train.Score(check.Value)), max(c.Gradient, train.Score(check.Gradient))
	}
	tolerances := map[dtypes.DType]train.Score{dtypes.Float32: 1e-4, dtypes.Float64: 1e-11}
	c.OK = max(c.Value, c.Gradient) < tolerances[dtype]
	return c, err
}

func (a *app) printCheckups(info backend.Info, checkups []checkup) {
	solver := fmt.Sprintf("%s (%s)", info.Solver, info.Kernel)
	if info.WhyPortable != "" {
		solver = "portable, because " + info.WhyPortable
	}
	a.say("spdrmlr %s", results.Version())
	a.printTable(page.Table{Rows: [][]string{
		{"backend", info.Platform}, {"plugin", cmp.Or(info.Plugin, "none")}, {"devices", fmt.Sprint(info.Devices)}, {"solver", solver},
	}})
	a.say("The layer's worst relative error, over LEM, AIM, PEM and LCM, against known results:")
	t := page.Table{Header: []string{"dtype", "n", "solver", "values", "gradients", ""}}
	for _, c := range checkups {
		value, gradient := fmt.Sprintf("%.0e", c.Value), fmt.Sprintf("%.0e", c.Gradient)
		t.Rows = append(t.Rows, []string{c.DType, fmt.Sprint(c.Size), c.Solver, value, gradient, lists.Either(c.OK, "ok", "WRONG")})
	}
	a.printTable(t)
	for _, c := range checkups {
		if c.WhyPortable != "" && info.WhyPortable == "" {
			a.say("At n = %d in %s the slower, portable solver runs, because %s.", c.Size, c.DType, c.WhyPortable)
		}
	}
}
