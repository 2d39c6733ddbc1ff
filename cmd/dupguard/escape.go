package main

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"
)

// escape makes text safe to show in a terminal and to paste into a shell. Names
// need it because a resource's id, which a user may choose, is in them as it is.
func escape(text string) string {
	var escaped strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		looksLikeFlag := r == '-' && escaped.Len() == 0
		if !looksLikeFlag && (unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(":-_./@+", r)) {
			escaped.WriteRune(r)
		} else {
			for _, b := range []byte(text[:size]) {
				fmt.Fprintf(&escaped, "%%%02X", b)
			}
		}
		text = text[size:]
	}
	return escaped.String()
}

func unescape(text string) (string, error) {
	plain, err := url.PathUnescape(text)
	if err != nil {
		return "", errors.New("a % in a name must begin %XX; write the sign itself as %25")
	}
	return plain, nil
}
