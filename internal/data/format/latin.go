package format

import (
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// Latin returns the text of a header that is UTF-8 or, as older amplifiers write it, Windows-1252.
func Latin(raw []byte) string {
	if utf8.Valid(raw) {
		return string(raw)
	}
	text, _ := charmap.Windows1252.NewDecoder().Bytes(raw) // every byte is a character
	return string(text)
}
