package dataset_test

import (
	"fmt"
	"log"

	"math/rand/v2"

	"github.com/spdrmlr/spdrmlr/dataset"
)

func ExampleRead() {
	set, err := dataset.Read("../testdata/formats/same/plain.npz", dataset.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d matrices of %d×%[2]d\n", set.Len(), set.Size)
	// Output: 12 matrices of 4×4
}

// A program's own samples are cut as a file's would be.
func ExampleCut() {
	recording := &dataset.Recording{
		Rate: 100, Channels: []string{"C3", "C4"}, Samples: make([][]float64, 2),
		Spans: []dataset.Span{{Name: "rest", Time: 0, Duration: 2}, {Name: "move", Time: 2, Duration: 3}},
	}
	for channel := range recording.Samples {
		for range 500 {
			recording.Samples[channel] = append(recording.Samples[channel], rand.NormFloat64())
		}
	}
	set, err := dataset.Cut([]*dataset.Recording{recording}, dataset.Options{Events: []string{"rest", "move"}, Window: [2]float64{0, 1}, Every: 1})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(set.Labels)
	// Output: [rest rest move move move]
}
