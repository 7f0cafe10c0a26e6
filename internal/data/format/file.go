package format

import (
	"errors"
	"io"
	"os"
)

// WithFile has a file open while read runs. Its own errors leave the path to the caller.
func WithFile(path string, read func(file *io.SectionReader) error) error {
	info, err := os.Stat(path)
	if unfound, ok := errors.AsType[*os.PathError](err); ok {
		return unfound.Err
	}
	if !info.Mode().IsRegular() {
		return errors.New("it is a folder or a pipe; name a file")
	}
	if info.Size() == 0 {
		return errors.New("the file is empty; export it again")
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return read(io.NewSectionReader(file, 0, info.Size()))
}
