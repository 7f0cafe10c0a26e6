package format

import (
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// This file is the only place where bytes become text. The encoding is never guessed from letter frequencies, as a
// header may have no more to go by than the µ of µV.

// TextReader decodes a text file: UTF-8, or UTF-16 with a byte order mark.
func TextReader(file *io.SectionReader) io.Reader {
	return transform.NewReader(io.NewSectionReader(file, 0, file.Size()), unicode.BOMOverride(unicode.UTF8.NewDecoder()))
}

// HeaderText decodes the text in a recording's header: UTF-8, or else Windows-1252, which older amplifiers write.
func HeaderText(raw []byte) string {
	if !utf8.Valid(raw) {
		raw, _ = charmap.Windows1252.NewDecoder().Bytes(raw) // Every byte decodes to some character.
	}
	return string(raw)
}
