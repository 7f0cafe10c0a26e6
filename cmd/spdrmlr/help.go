package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// flagGroups has every flag, in the order of the help.
var flagGroups = []struct{ title, flags string }{
	{"Common flags", "out test example split folds calibration supervised group with-ids by-group prior prefix report json " +
		"task labels groups skip-bad"},
	{"For a paper", "confounds covariates baselines permutations predictions figures"},
	{"Recordings", "events window band notch rate resample event-column event-file"},
	{"Live answers", "every reject adapt smooth threshold binary"},
	{"Who each row is", "label-column group-column id-column y-key groups-key no-groups recenter-by missing test-labels test-groups"},
	{"What the numbers are", "x-key axes layout unit-diagonal fisher-z estimator channels drop-channels"},
	{"The model", "model embedding personal metric l2 theta alpha beta fixed-reference recenter class-weight seed"},
	{"Networks and mini-batches", "dims batch-norm checkpoint batch-size epochs"},
	{"The machine", "backend plugin devices dtype max-memory"},
}

func printUsage(command *cobra.Command) error {
	var text strings.Builder
	fmt.Fprintf(&text, "Usage:\n  %s\n", command.UseLine())
	for _, group := range flagGroups {
		flags := pflag.NewFlagSet(group.title, pflag.ContinueOnError)
		flags.SortFlags = false
		for _, name := range strings.Fields(group.flags) {
			if flag := command.Flags().Lookup(name); flag != nil {
				flags.AddFlag(flag)
			}
		}
		if flags.HasFlags() {
			const columns = 120
			fmt.Fprintf(&text, "\n%s:\n%s", group.title, flags.FlagUsagesWrapped(columns))
		}
	}
	_, err := fmt.Fprint(command.OutOrStdout(), text.String())
	return err
}
