package keyfunc

// maxDepth is as deep as encoding/json goes.
const maxDepth = 10_000

// A scanner walks JSON text once, accepting what encoding/json accepts. After an
// error it is at the end of the text, so callers check only when they are done.
type scanner struct {
	text          []byte
	pos           int
	depth         int
	failed        bool
	loneSurrogate bool
}

func (s *scanner) fail() { s.failed, s.pos = true, len(s.text) }

// done reports whether the text was one valid value and nothing more.
func (s *scanner) done() bool {
	s.peek()
	return !s.failed && s.pos == len(s.text)
}

// peek skips white space and returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	for i := s.pos; i < len(s.text); i++ {
		if c := s.text[i]; c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			s.pos = i
			return c
		}
	}
	s.pos = len(s.text)
	return 0
}

// enter steps into the object or array that peek saw, and reports whether it
// has a first element. If not, it has stepped out again.
func (s *scanner) enter(closer byte) bool {
	s.pos++
	if s.depth++; s.depth > maxDepth {
		s.fail()
		return false
	}
	return s.peek() != closer || s.more(closer)
}

// more steps to the next element and reports true, or steps out.
func (s *scanner) more(closer byte) bool {
	switch s.peek() {
	case ',':
		s.pos++
		return true
	case closer:
		s.pos++
		s.depth--
	default:
		s.fail()
	}
	return false
}

// appendName appends a member's decoded name and steps to its value.
func (s *scanner) appendName(dst []byte) []byte {
	if s.peek() == '"' {
		dst = s.appendString(dst)
		if s.peek() == ':' {
			s.pos++
			return dst
		}
	}
	s.fail()
	return dst
}

// skip steps over one value. It borrows the capacity of scratch, and returns it.
func (s *scanner) skip(scratch []byte) []byte {
	kept := len(scratch)
	switch s.peek() {
	case '{':
		for more := s.enter('}'); more; more = s.more('}') {
			scratch = s.skip(s.appendName(scratch)[:kept])
		}
	case '[':
		for more := s.enter(']'); more; more = s.more(']') {
			scratch = s.skip(scratch)
		}
	case '"':
		scratch = s.appendString(scratch)
	default:
		s.literal()
	}
	return scratch[:kept]
}

// literal returns the number, true, false or null at pos, as it is written.
func (s *scanner) literal() []byte {
	rest := s.text[s.pos:]
	var n int
	switch {
	case len(rest) == 0:
	case rest[0] <= '9':
		n = numberLength(rest)
	case len(rest) >= 4 && (string(rest[:4]) == "true" || string(rest[:4]) == "null"):
		n = 4
	case len(rest) >= 5 && string(rest[:5]) == "false":
		n = 5
	}
	if s.pos += n; n == 0 {
		s.fail()
	}
	return rest[:n]
}

// numberLength measures the number that starts text, or returns 0.
func numberLength(text []byte) int {
	start := 0
	if text[0] == '-' {
		start = 1
	}
	end := skipDigits(text, start)
	if end == start || text[start] == '0' && end > start+1 {
		return 0
	}
	if end < len(text) && text[end] == '.' {
		start = end + 1
		if end = skipDigits(text, start); end == start {
			return 0
		}
	}
	if end < len(text) && (text[end] == 'e' || text[end] == 'E') {
		start = end + 1
		if start < len(text) && (text[start] == '+' || text[start] == '-') {
			start++
		}
		if end = skipDigits(text, start); end == start {
			return 0
		}
	}
	return end
}

func skipDigits(text []byte, i int) int {
	for i < len(text) && text[i]-'0' <= 9 {
		i++
	}
	return i
}
