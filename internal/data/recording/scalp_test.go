package recording

import (
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPlacesFollowThePercentages(t *testing.T) {
	for name, want := range map[string]ScalpPoint{
		"Cz": {0, 0}, "C3": {-0.4, 0}, "c4..": {0.4, 0}, "T7": {-0.8, 0}, "T3": {-0.8, 0},
		"Fz": {0, 0.4}, "EEG Oz": {0, -0.8}, "Iz": {0, -1},
		"Fp1": {-0.8 * math.Sin(scalpStep), 0.8 * math.Cos(scalpStep)}, "TP10": {math.Cos(scalpStep), -math.Sin(scalpStep)},
	} {
		got, known := scalpPosition(name)
		assert.True(t, known, name)
		assert.InDeltaSlice(t, []float64{want.X, want.Y}, []float64{got.X, got.Y}, 1e-9, name)
	}
	before := math.Inf(-1)
	for name := range strings.FieldsSeq("F7 F5 F3 F1 Fz F2 F4 F6 F8") {
		p, _ := scalpPosition(name)
		assert.Greater(t, p.X, before, name)
		before = p.X
	}
}

func TestOtherNamesAreNotOnTheScalp(t *testing.T) {
	for names, want := range map[string]bool{
		"TP9 AF7 AF8 TP10": true, "C3 Cz C4 Pz EOG": true, "C3 C4": false,
		"C1 C2 C3 C4 C5 C6": false, "0 1 2": false, "T1 T2 O3 X1": false,
	} {
		_, onScalp := OnScalp(strings.Fields(names))
		assert.Equal(t, want, onScalp, names)
	}
}
