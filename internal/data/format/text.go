package format

import (
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

// TextDecoder converts a file's bytes to UTF-8. It follows a byte order mark, and otherwise expects UTF-8. A byte that is
// not valid UTF-8 becomes U+FFFD, or with orWindows1252 the character that it is in Windows-1252.
//
// The encoding is never guessed from letter frequencies, as a header may have no more to go by than the µ of µV.
func TextDecoder(orWindows1252 bool) transform.Transformer {
	var unmarked transform.Transformer = unicode.UTF8.NewDecoder()
	if orWindows1252 {
		invalid := runes.Predicate(func(r rune) bool { return r == utf8.RuneError })
		unmarked = runes.If(invalid, charmap.Windows1252.NewDecoder(), nil)
	}
	return unicode.BOMOverride(unmarked)
}

// HeaderText decodes the text in a recording's header, which older amplifiers write in Windows-1252.
func HeaderText(raw []byte) string {
	text, _, _ := transform.Bytes(TextDecoder(true), raw) // Every byte decodes to some character.
	return string(text)
}
