package keyfunc_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// A node is a JSON value as encoding/json reads it, with repeated names kept.
type node struct {
	token    json.Token // a scalar, or the opening delimiter
	name     string     // if it is a member
	children []node
}

var (
	escapes       = regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|\\u....|\\.`)
	loneSurrogate = regexp.MustCompile(`(?i)^\\ud[89a-f]..$`)
)

// parse reports false for text that encoding/json refuses or reads with loss.
func parse(text string) (node, bool) {
	if !json.Valid([]byte(text)) || !utf8.ValidString(text) ||
		slices.ContainsFunc(escapes.FindAllString(text, -1), loneSurrogate.MatchString) {
		return node{}, false
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	return readNode(decoder), true
}

// readNode reads text that is known to be valid.
func readNode(decoder *json.Decoder) node {
	var n node
	n.token, _ = decoder.Token()
	if _, isContainer := n.token.(json.Delim); !isContainer {
		return n
	}
	for decoder.More() {
		var name json.Token
		if n.isObject() {
			name, _ = decoder.Token()
		}
		child := readNode(decoder)
		child.name, _ = name.(string)
		n.children = append(n.children, child)
	}
	_, _ = decoder.Token()
	return n
}

func (n node) isObject() bool { return n.token == json.Delim('{') }

// means reports whether no handler could tell n from other.
func (n node) means(other node) bool {
	if n.token != other.token || n.name != other.name || len(n.children) != len(other.children) {
		return false
	}
	unmatched := slices.Clone(other.children)
	for _, child := range n.children {
		i := slices.IndexFunc(unmatched, child.sameField)
		if i < 0 || !child.means(unmatched[i]) {
			return false
		}
		unmatched = slices.Delete(unmatched, i, i+1)
	}
	return true
}

// sameField is also true of any two elements of an array, which have no names.
func (n node) sameField(other node) bool { return strings.EqualFold(n.name, other.name) }

// respell writes n with random white space, escapes and member order. Repeated
// names may change places too, and with that the meaning.
func (n node) respell(random *rand.Rand) string {
	space := []string{"", "", " ", "\r\n\t"}[random.IntN(4)]
	switch token := n.token.(type) {
	case nil:
		return space + "null"
	case string:
		return space + respellString(token, random)
	case json.Delim:
		elements := make([]string, len(n.children))
		for i, child := range n.children {
			elements[i] = child.respell(random)
			if n.isObject() {
				elements[i] = respellString(child.name, random) + space + ":" + elements[i]
			}
		}
		if !n.isObject() {
			return "[" + strings.Join(elements, ",") + space + "]"
		}
		random.Shuffle(len(elements), func(i, j int) { elements[i], elements[j] = elements[j], elements[i] })
		return "{" + space + strings.Join(elements, ",") + "}"
	}
	return fmt.Sprint(n.token) + space
}

func respellString(s string, random *rand.Rand) string {
	var text strings.Builder
	for _, r := range s {
		if r >= ' ' && r != '"' && r != '\\' && random.IntN(4) > 0 {
			text.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&text, `\u%04x`, unit)
		}
	}
	return `"` + text.String() + `"`
}

// randomJSON draws on few names and values, so that near misses are common.
func randomJSON(random *rand.Rand, depth int) string {
	names := []string{"a", "A", "b", "k", "\u212a", "ß", "ẞ", "", "a_", "𐐀", "𐐨", "a long name, with \"quotes\""}
	scalars := []string{"1", "1.0", "-0", "1e2", `"1"`, "true", "null", `""`, strconv.Quote(strings.Repeat("é\n", 90))}
	kind := random.IntN(4)
	if depth == 0 || kind == 0 {
		return scalars[random.IntN(len(scalars))]
	}
	elements := make([]string, random.IntN(4))
	for i := range elements {
		elements[i] = randomJSON(random, depth-1)
		if kind > 1 {
			elements[i] = respellString(names[random.IntN(len(names))], random) + ":" + elements[i]
		}
	}
	if kind > 1 {
		return "{" + strings.Join(elements, ",") + "}"
	}
	return "[" + strings.Join(elements, ",") + "]"
}
