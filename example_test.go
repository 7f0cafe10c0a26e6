package spdrmlr_test

import (
	"errors"
	"fmt"

	"github.com/spdrmlr/spdrmlr"
	"github.com/spdrmlr/spdrmlr/dataset"
)

func ExampleOptionError() {
	_, err := dataset.Read("data.npz", dataset.Options{Layout: "diagonal"})
	if wrong, is := errors.AsType[*spdrmlr.OptionError](err); is {
		fmt.Println(wrong.Option, "cannot be", wrong.Value)
	}
	// Output: Options.Layout cannot be diagonal
}
