package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/spdrmlr/spdrmlr/models"
)

func exportCommand(a *app) *cobra.Command {
	var out string
	command := &cobra.Command{
		Use:   "export MODEL --out FILE",
		Short: "Write a state_dict for SPD Learn's SPDRMLR, and print PyTorch code that uses it",
		Args:  takes(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			if out == "" {
				return errors.New("usage: spdrmlr " + command.Use)
			}
			if err := a.checkOutput(weightsOutput, out, args...); err != nil {
				return err
			}
			return a.withModel(args[0], func(m *models.Model) error {
				instructions, err := m.ExportTorch(out)
				if err == nil {
					a.say("# The state_dict is in %q.\n%s", out, instructions)
				}
				return err
			})
		},
	}
	command.Flags().StringVar(&out, "out", "", "the `FILE`: for torch.load if it ends in .pt or .pth, and otherwise safetensors")
	return command
}
