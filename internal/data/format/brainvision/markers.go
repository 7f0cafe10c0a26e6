package brainvision

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"

	"github.com/spdrmlr/spdrmlr/internal/data/format"
	"github.com/spdrmlr/spdrmlr/internal/data/recording"
)

// readMarkers parses lines such as "Mk2=Stimulus,S  1,487,1": a type, a description, a sample counted from 1, and a
// number of samples. That span is named "Stimulus/S  1", as MNE names it.
func (r *reader) readMarkers() error {
	markers, err := r.markers()
	if err != nil {
		return err
	}
	r.Segments = []recording.Segment{{Seconds: float64(r.layout.Samples) / r.rate}}
	for _, key := range slices.Sorted(maps.Keys(markers)) {
		marker := parts(markers[key], 4)
		position, err := strconv.Atoi(marker[2])
		if err != nil {
			return fmt.Errorf("its marker %s=%s has no position: %w", key, markers[key], format.ErrTruncated)
		}
		length, _ := strconv.Atoi(marker[3]) // An instant may have none.
		span := recording.Span{Name: marker[0] + "/" + marker[1],
			Time: (float64(position) - 1) / r.rate, Duration: float64(length) / r.rate}
		if err := r.Add(span); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) markers() (markers map[string]string, err error) {
	path, found := r.companion("MarkerFile", ".vmrk")
	if !found {
		if r.header.common("MarkerFile") != "" {
			r.Warn("its markers are in %s, which is missing", path)
		}
		return nil, nil
	}
	err = format.WithFile(path, func(file *io.SectionReader) error {
		all, err := readINI(file)
		markers = all["markerinfos"]
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return markers, nil
}
