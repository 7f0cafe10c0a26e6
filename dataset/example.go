package dataset

import (
	"bytes"
	"embed"
	"io"
)

//go:embed example/*.npz
var exampleFiles embed.FS

// ExampleCredit names the source of Example.
const ExampleCredit = "Japanese Vowels, by M. Kudo, J. Toyama and M. Shimbo " +
	"(UCI Machine Learning Repository, doi:10.24432/C5NS47, CC BY 4.0)"

// Example returns the official split of a small real data set: which of nine speakers said a vowel, from the
// 12×12 second moments of its cepstra. See ExampleCredit.
func Example() (train, test *Set, err error) {
	if train, err = readExample("train.npz"); err != nil {
		return nil, nil, err
	}
	test, err = readExample("test.npz")
	return train, test, err
}

func readExample(name string) (*Set, error) {
	data, err := exampleFiles.ReadFile("example/" + name)
	if err != nil {
		return nil, err
	}
	r := newReader("the example's "+name, Options{MaxMemory: 1 << 30})
	return r.set, r.read(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))))
}
