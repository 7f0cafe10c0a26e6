package dataset

import (
	"archive/zip"
	"errors"
	"io"
	"strings"
)

// Deflate cannot shrink anything by more than this.
const maxInflation = 1032

// npzEntries lists an npz file's arrays. Each is inflated only if it is used.
func npzEntries(file *io.SectionReader, b *budget) (container, error) {
	archive, err := zip.NewReader(file, file.Size())
	if err != nil {
		return container{}, errTruncated
	}
	c := container{format: "npz"}
	for _, member := range archive.File {
		key, isArray := strings.CutSuffix(member.Name, ".npy")
		if !isArray {
			continue
		}
		if member.CompressedSize64 > uint64(file.Size()) || member.UncompressedSize64/maxInflation > member.CompressedSize64 {
			return c, errTruncated
		}
		e := entry{key: key, load: func() (a array, err error) {
			err = withMember(member, func(h npyHeader, r io.Reader) error {
				if a, err = h.read(r, b); err != nil {
					return err
				}
				if _, err := r.Read(make([]byte, 1)); !errors.Is(err, io.EOF) { // the checksum is tested at the end
					return errTruncated
				}
				return nil
			})
			return a, err
		}}
		err := withMember(member, func(h npyHeader, _ io.Reader) error {
			e.dims, e.numeric = h.dims, h.numeric()
			return nil
		})
		if errors.Is(err, errTruncated) {
			return c, err
		}
		c.entries = append(c.entries, e)
	}
	if len(c.entries) == 0 {
		return c, errors.New("this zip archive holds no NumPy arrays; save a spreadsheet as CSV, and arrays with np.savez")
	}
	return c, nil
}

func withMember(member *zip.File, read func(h npyHeader, r io.Reader) error) error {
	r, err := member.Open()
	if err != nil {
		return errTruncated
	}
	defer r.Close()
	h, err := readNpyHeader(r, int64(member.UncompressedSize64))
	if err != nil {
		return err
	}
	return read(h, r)
}
