package brainvision

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spdrmlr/spdrmlr/internal/format"
)

// readMarkers takes lines such as Mk2=Stimulus,S  1,487: a type, a description, and a sample counted from 1.
// An event is named "Stimulus/S  1", as MNE names it. A New Segment is where recording went on after a pause.
func (r *reader) readMarkers() error {
	markers, err := r.markers()
	if err != nil {
		return err
	}
	starts := []int{0, r.samples}
	for _, key := range slices.Sorted(maps.Keys(markers)) {
		marker := parts(markers[key], 3)
		position, err := strconv.Atoi(marker[2])
		switch {
		case err != nil:
			return fmt.Errorf("its marker %s=%s has no position: %w", key, markers[key], format.ErrTruncated)
		case strings.EqualFold(marker[0], "New Segment"):
			starts = append(starts, min(max(position, 1)-1, r.samples))
		default:
			if err := r.AddEvent(marker[0]+"/"+marker[1], (float64(position)-1)/r.rate); err != nil {
				return err
			}
		}
	}
	starts = slices.Compact(slices.Sorted(slices.Values(starts)))
	for i, end := range starts[1:] {
		r.Segments = append(r.Segments, format.Segment{Start: float64(starts[i]) / r.rate, Seconds: float64(end-starts[i]) / r.rate})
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
