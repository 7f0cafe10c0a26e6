package option

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEachReaderGetsItsOwnSpelling(t *testing.T) {
	defer SpellFor(Go)
	err := LazyError("give %s", DropChannels) // This is made before the reader is known.
	for reader, want := range map[Reader][]string{
		Go:      {"give Options.DropChannels", "Options.Axes = Ntc", "Options.L2 = 0.1", "Options.Labels = FILE"},
		Command: {"give --drop-channels", "--axes Ntc", "--l2 0.1", "--labels FILE"},
		Python:  {"give drop_channels", `axes="Ntc"`, "l2=0.1", "y"},
	} {
		SpellFor(reader)
		assert.Equal(t, want, []string{err.Error(), fmt.Sprint(Axes.Is("Ntc")), fmt.Sprint(L2.Is(0.1)), fmt.Sprint(Labels.File())})
	}
}

func TestIgnoredNamesTheSetOptionsInAFixedOrder(t *testing.T) {
	assert.Equal(t,
		[]string{"Options.Theta is ignored, as it is MDM", "Options.Epochs is ignored, as it is MDM"},
		Ignored("it is MDM", map[Option]bool{Epochs: true, L2: false, Theta: true}))
}
