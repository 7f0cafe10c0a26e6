package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/spdrmlr/spdrmlr/internal/front/flagset"
	"github.com/spdrmlr/spdrmlr/manifold"
	"github.com/spdrmlr/spdrmlr/models"
	"github.com/spdrmlr/spdrmlr/train"
)

func importCommand(a *app) *cobra.Command {
	var layer train.Options
	var prefix, out string
	command := &cobra.Command{
		Use:   "import WEIGHTS --metric M --out FILE",
		Short: "Make a model of SPD Learn's SPDRMLR weights, from safetensors or torch.save",
		Args:  takes(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			if layer.Metric == "" || out == "" {
				return errors.New("usage: spdrmlr " + command.Use + "; a state_dict does not hold the metric or theta")
			}
			geometry := manifold.NewGeometry(layer.Metric)
			geometry.Alpha, geometry.Beta = layer.Alpha, layer.Beta
			if layer.Theta != nil {
				geometry.Theta = *layer.Theta
			}
			if layer.Theta != nil && layer.Metric != manifold.PEM && layer.Metric != manifold.BWM {
				a.warn("--theta is ignored, as it is the power of PEM and BWM")
			}
			if err := errors.Join(a.checkOutput(modelOutput, out, args...), a.openBackend()); err != nil {
				return err
			}
			m, err := models.ImportTorch(a.be, args[0], geometry, prefix)
			if err != nil {
				return err
			}
			defer m.Close()
			if err := m.Save(out); err != nil {
				return err
			}
			spec := m.Spec()
			a.say("saved in %s: %s on %d×%[3]d matrices, with the classes %s",
				out, spec.Plain, spec.Conditioning.Size, listed(spec.Classes))
			return nil
		},
	}
	flagset.Geometry(command.Flags(), &layer, "the layer's metric `M`: LEM, LCM, AIM, PEM or BWM")
	command.Flags().StringVar(&prefix, "prefix", "", "the layer's name `P` within a larger module, such as head")
	command.Flags().StringVar(&out, "out", "", "the model's `FILE`")
	return command
}
