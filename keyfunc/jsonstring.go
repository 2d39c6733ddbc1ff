package keyfunc

import (
	"encoding/binary"
	"encoding/hex"
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"
)

// notUTF8 is a byte that valid UTF-8 never has.
const notUTF8 = 0xFF

// appendString appends the decoded string that peek saw. Invalid UTF-8 is
// copied, and a lone surrogate becomes notUTF8, where encoding/json would merge
// them all into U+FFFD.
func (s *scanner) appendString(dst []byte) []byte {
	text, i := s.text, s.pos+1
	for i < len(text) {
		if i+8 <= len(text) {
			word := binary.LittleEndian.Uint64(text[i:])
			dst = binary.LittleEndian.AppendUint64(dst, word)
			stops := stopBytes(word)
			if stops == 0 {
				i += 8
				continue
			}
			plain := bits.TrailingZeros64(stops) / 8
			dst, i = dst[:len(dst)-8+plain], i+plain
		}
		switch c := text[i]; {
		case c == '"':
			s.pos = i + 1
			return dst
		case c < ' ':
			i = len(text)
		case c != '\\':
			dst, i = append(dst, c), i+1
		case i+1 < len(text) && shortEscapes[text[i+1]] != 0:
			dst, i = append(dst, shortEscapes[text[i+1]]), i+2
		default:
			dst, i = s.appendUnicodeEscape(dst, i)
		}
	}
	s.fail()
	return dst
}

// stopBytes marks the first quote, backslash or control character among eight
// bytes: a subtraction borrows there, which sets the byte's high bit. Bytes
// after it may be marked too.
func stopBytes(word uint64) uint64 {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	borrows := ((word ^ '"'*ones) - ones) | ((word ^ '\\'*ones) - ones) | (word - ' '*ones)
	return borrows &^ word & highBits
}

var shortEscapes = [256]byte{
	'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t',
}

// appendUnicodeEscape decodes the escape at i and returns where it ends, or the
// end of the text if it is malformed.
func (s *scanner) appendUnicodeEscape(dst []byte, i int) ([]byte, int) {
	r, ok := unicodeEscape(s.text[i:])
	if !ok {
		return dst, len(s.text)
	}
	i += unicodeEscapeLength
	if utf16.IsSurrogate(r) {
		low, _ := unicodeEscape(s.text[i:])
		if r = utf16.DecodeRune(r, low); r == utf8.RuneError {
			s.loneSurrogate = true
			return append(dst, notUTF8), i
		}
		i += unicodeEscapeLength
	}
	return utf8.AppendRune(dst, r), i
}

const unicodeEscapeLength = len(`\u0000`)

func unicodeEscape(text []byte) (rune, bool) {
	if len(text) < unicodeEscapeLength || text[0] != '\\' || text[1] != 'u' {
		return 0, false
	}
	var unit [2]byte
	if _, err := hex.Decode(unit[:], text[2:unicodeEscapeLength]); err != nil {
		return 0, false
	}
	return rune(unit[0])<<8 | rune(unit[1]), true
}
