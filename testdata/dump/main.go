// Command dump prints a recording as JSON, with its samples, for the Python tests to compare with MNE's reading.
//
//	dump FILE [CHANNELS]
package main

import (
	"encoding/json"
	"log"
	"os"
	"strings"

	"github.com/spdrmlr/spdrmlr/dataset"
)

func main() {
	recordings, err := dataset.OpenRecordings(os.Args[1:2], dataset.Options{Channels: strings.Join(os.Args[2:], ",")})
	if err != nil {
		log.Fatal(err)
	}
	r := recordings[0]
	samples := make([][]float64, len(r.Channels))
	err = r.EachPiece(func(_ int, piece [][]float64) error {
		for i := range samples {
			samples[i] = append(samples[i], piece[i]...)
		}
		return nil
	})
	if r.Samples = samples; err == nil {
		err = json.NewEncoder(os.Stdout).Encode(r)
	}
	if err != nil {
		log.Fatal(err)
	}
}
