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
	s.pos++
	for {
		dst = s.appendPlain(dst)
		switch rest := s.text[s.pos:]; {
		case len(rest) > 0 && rest[0] == '"':
			s.pos++
			return dst
		case len(rest) > 1 && rest[0] == '\\':
			dst = s.appendEscape(dst, rest)
		default:
			s.fail()
			return dst
		}
	}
}

// appendPlain copies up to the next quote, backslash or control character,
// eight bytes at a time.
func (s *scanner) appendPlain(dst []byte) []byte {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	text, i := s.text, s.pos
	for ; i+8 <= len(text); i += 8 {
		word := binary.LittleEndian.Uint64(text[i:])
		dst = binary.LittleEndian.AppendUint64(dst, word)
		// Each subtraction borrows, and so sets the high bit, in a byte that is
		// a quote, a backslash, or below a space. The lowest such bit is exact.
		borrows := ((word ^ '"'*ones) - ones) | ((word ^ '\\'*ones) - ones) | (word - ' '*ones)
		if stops := borrows &^ word & highBits; stops != 0 {
			n := bits.TrailingZeros64(stops) / 8
			s.pos = i + n
			return dst[:len(dst)-8+n]
		}
	}
	for ; i < len(text) && text[i] >= ' ' && text[i] != '"' && text[i] != '\\'; i++ {
		dst = append(dst, text[i])
	}
	s.pos = i
	return dst
}

var shortEscapes = [256]byte{
	'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t',
}

// appendEscape decodes the escape that starts rest, the text from pos on.
func (s *scanner) appendEscape(dst, rest []byte) []byte {
	if c := shortEscapes[rest[1]]; c != 0 {
		s.pos += 2
		return append(dst, c)
	}
	r, ok := unicodeEscape(rest)
	if !ok {
		s.fail()
		return dst
	}
	s.pos += unicodeEscapeLength
	if utf16.IsSurrogate(r) {
		low, _ := unicodeEscape(rest[unicodeEscapeLength:])
		if r = utf16.DecodeRune(r, low); r == utf8.RuneError {
			s.loneSurrogate = true
			return append(dst, notUTF8)
		}
		s.pos += unicodeEscapeLength
	}
	return utf8.AppendRune(dst, r)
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
