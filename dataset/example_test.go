package dataset_test

import (
	"errors"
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

// The rows of an npy file stay on disk until they are asked for, so the file may be larger than memory.
func ExampleOpen() {
	set, err := dataset.Open("../testdata/formats/same/plain.npy", dataset.Options{MaxMemory: dataset.DefaultMaxMemory() / 2})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(set.OnDisk(), set.Bytes())

	two, err := set.Subset([]int{3, 5}).Load()
	fmt.Println(two.OnDisk(), len(two.Matrices), err)

	rows := 0
	err = set.EachPiece(func(_ int, piece *dataset.Set) error {
		rows += len(piece.Matrices)
		return nil
	})
	fmt.Println(rows, err)
	// Output:
	// true 1536
	// false 2 <nil>
	// 12 <nil>
}

// An array in memory is read by the same rules as one in a file. This one has an upper triangle in each row.
func ExampleFromArray() {
	triangles := dataset.Array{Dims: []int{2, 3}, Real: []float64{2, 1, 3, 4, 0, 5}}
	set, err := dataset.FromArray("triangles", triangles, []string{"C3", "C4"}, dataset.Options{Layout: dataset.LayoutUpper})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(set.Matrices)
	// Output: [[2 1 1 3] [4 0 0 5]]
}

// A program may fill in a set itself.
func ExampleSet() {
	set := &dataset.Set{
		Size:       2,
		Matrices:   [][]float64{{2, 1, 1, 3}, {4, 0, 0, 5}},
		Labels:     []string{"left", "right"},
		Groups:     []string{"anna", "ben"},
		Sessions:   []string{"day1", "day1"},
		Covariates: map[string][]string{"age": {"31", "47"}},
		Origins:    []dataset.Origin{{Recording: "anna.edf", End: 500}, {Recording: "ben.edf", End: 500}},
	}
	fmt.Println(set.Check())
	fmt.Println(set.Recordings(), set.Column("Age"))
	fmt.Printf("%.1e\n", set.Precision()) // float32 holds all these numbers
	// Output:
	// <nil>
	// [anna/day1 ben/day1] [31 47]
	// 1.2e-07
}

// A subset remembers where its rows came from, so that messages can name them.
func ExampleSet_Subset() {
	set := &dataset.Set{Source: "study", Size: 1, Matrices: [][]float64{{1}, {2}, {3}}, IDs: []string{"a", "b", "c"}}
	last := set.Subset([]int{2})
	fmt.Println(last.Name(), last.Place(0), last.ID(0))
	fmt.Println(last.Where(0))
	// Output:
	// study 2 c
	// study: matrix 2 (c)
}

func ExampleSet_CheckSymmetric() {
	set := &dataset.Set{Size: 2, Matrices: [][]float64{{2, 1, 1, 3}, {2, 1, -1, 3}}}
	err := set.CheckSymmetric(1)
	if bad, ok := errors.AsType[*dataset.DataError](err); ok {
		fmt.Println(bad.Row, errors.Is(err, dataset.ErrAsymmetric))
	}
	// Output: 1 true
}

// With two bands, each sensor gives two channels.
func ExampleSet_Filtered() {
	set := &dataset.Set{Size: 2, Channels: []string{"C3", "C4"}, Trials: [][][]float64{noise(2, 100)}}
	bank, err := set.Filtered(&dataset.Windowing{Rate: 100, Band: [][2]float64{{8, 12}, {12, 30}}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(bank.Size, bank.ChannelName(3), bank.SensorOf(3))
	// Output: 4 channel 3 (C4 (band 2)) C4
}

func ExampleEstimator_Covariance() {
	fmt.Println(dataset.SCM.Covariance([][]float64{{1, -1, 1, -1}, {2, 2, -2, -2}}))
	// Output: [1 0 0 4] <nil>
}

// A program's own samples are cut as a file's would be.
func ExampleCut() {
	recording := &dataset.Recording{
		Rate: 100, Channels: []string{"C3", "C4"}, Samples: noise(2, 500),
		Spans: []dataset.Span{{Name: "rest", Time: 0, Duration: 2}, {Name: "move", Time: 2, Duration: 3}},
	}
	options := dataset.Options{Events: []string{"rest", "move"}, Window: [2]float64{0, 1}, Every: 1}
	set, err := dataset.Cut([]*dataset.Recording{recording}, options)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(set.Labels)
	// Output: [rest rest move move move]
}

// Identify finds the groups of recordings without cutting them.
func ExampleIdentify() {
	recordings := []*dataset.Recording{
		{Subject: "anna", Rate: 100, Channels: []string{"C3"}, Samples: noise(1, 200)},
		{Subject: "ben", Rate: 100, Channels: []string{"C3"}, Samples: noise(1, 200)},
	}
	set, err := dataset.Identify(recordings, dataset.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(set.Groups)
	// Output: [anna ben]
}

// A Windowing, which a model keeps, says how to treat a new recording.
func ExampleWindowing() {
	trained := &dataset.Windowing{Rate: 100, Window: [2]float64{0.5, 2.5}, Band: [][2]float64{{8, 30}}, Events: []string{"T1=left"}}
	fmt.Println(trained.String())
	fmt.Println(trained.Span())
	fmt.Println(trained.InputRate(), trained.Check(2))

	// The new recording has another name for the event.
	renamed, err := trained.With(dataset.Options{Events: []string{"769=left"}})
	fmt.Println(renamed.Matches(trained), err)
	// Output:
	// 0.5 to 2.5 s at 100 Hz, filtered to 8–30 Hz
	// 50 200
	// 100 <nil>
	// true <nil>
}

// Conform shows a recording as a model sees it.
func ExampleWindowing_Conform() {
	recording := &dataset.Recording{
		Rate: 100, Channels: []string{"C3", "C4", "VEOG"}, Samples: noise(3, 500),
		Sensors: []dataset.Sensor{{Type: "EEG"}, {Type: "EEG"}, {Type: "EOG"}},
		Events:  []dataset.Event{{Name: "T0", Time: 1}, {Name: "T1", Time: 2}},
	}
	w := &dataset.Windowing{Rate: 100, Channels: []string{"C4", "C3"}, Events: []string{"T1=left"}}
	seen, err := w.Conform(recording)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(seen.Channels, seen.Events, seen.Seconds())

	count := 0
	err = seen.EachPiece(func(_ int, samples [][]float64) error {
		count += len(samples[0])
		return nil
	})
	fmt.Println(count, err)
	// Output:
	// [C4 C3] [{left 2}] 5
	// 500 <nil>
}

// The built-in example is a small real data set, to try the library on.
func ExampleExample() {
	train, test, err := dataset.Example()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(train.Len(), test.Len())
	// Output: 270 370
}

// noise returns white noise as channels by time.
func noise(channels, samples int) [][]float64 {
	random, signals := rand.New(rand.NewPCG(1, 2)), make([][]float64, channels)
	for channel := range signals {
		for range samples {
			signals[channel] = append(signals[channel], random.NormFloat64())
		}
	}
	return signals
}
