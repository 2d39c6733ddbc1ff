package keyfunc_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/dupguard/dupguard/keyfunc"
)

// Every key here goes through run, which checks that the handler gets the exact bytes.

func checkAgainstOracle(t *testing.T, a, b string) {
	t.Helper()
	nodeA, parsedA := parse(a)
	nodeB, parsedB := parse(b)
	want := a == b || parsedA && parsedB && nodeA.means(nodeB)
	if same := key(t, keyfunc.Content(), jsonBody(a)) == key(t, keyfunc.Content(), jsonBody(b)); same != want {
		t.Fatalf("same = %t for %q and %q", same, a, b)
	}
}

func checkJSON(t *testing.T, a, b string, random *rand.Rand) {
	t.Helper()
	checkAgainstOracle(t, a, b)
	checkAgainstOracle(t, a, " "+a) // the same only if a parses
	if n, ok := parse(a); ok {
		checkAgainstOracle(t, a, n.respell(random))
	}
}

func TestRandomJSONAgreesWithEncodingJSON(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		text := randomJSON(random, 3)
		const alphabet = "{}[]\",:\\u0129.eE+-d \x00\x1f\xff"
		mutant := []byte(text)
		mutant[random.IntN(len(mutant))] = alphabet[random.IntN(len(alphabet))]
		checkJSON(t, text, randomJSON(random, 1), random)
		checkJSON(t, string(mutant), text, random)
		checkJSONField(t, text)
		checkJSONField(t, string(mutant))
	}
}

func TestNamesInAnyScriptFoldAsInEncodingJSON(t *testing.T) {
	for r := range rune(unicode.MaxRune) {
		if other := unicode.SimpleFold(r); other != r {
			checkAgainstOracle(t, fmt.Sprintf(`{"%c":1,"%c":2}`, r, other), fmt.Sprintf(`{"%c":2,"%c":1}`, other, r))
		}
	}
}

func FuzzContentJSON(f *testing.F) {
	f.Add(order, `{"a":1,"A":[2,{"b":null}]}`, uint64(1))
	f.Add(`["\ud83d\ude00\\ud800\/",-0.5e+7]`, `["\ud800\u0041"]`, uint64(2))
	f.Add(`{"a":01}`, `{"a":1,}`, uint64(3))
	f.Fuzz(func(t *testing.T, a, b string, seed uint64) {
		checkJSON(t, a, b, rand.New(rand.NewPCG(seed, 0)))
	})
}

// checkJSONField compares JSONField("a") with what a handler would decode.
func checkJSONField(t *testing.T, text string) {
	t.Helper()
	got, err := run(t, keyfunc.JSONField("a"), jsonBody(text))
	var handler struct{ A json.RawMessage }
	if json.Unmarshal([]byte(text), &handler) != nil {
		if err == nil {
			t.Fatalf("found %q in %q, which encoding/json refuses", got, text)
		}
		return
	}
	var want string
	if json.Unmarshal(handler.A, &want) != nil {
		want = string(handler.A) // not a string, so as it is written
	}
	switch {
	case err == nil && got == want:
	case errors.Is(err, keyfunc.ErrMissing) && strings.TrimSpace(want) == "":
	case errors.Is(err, keyfunc.ErrInvalid) && isUnusable(text):
	default:
		t.Fatalf("%q gave %q, %v; the handler gets %q", text, got, err, want)
	}
}

// isUnusable reports whether member a could be repeated, a container or bad text.
func isUnusable(text string) bool {
	n, ok := parse(text)
	found := slices.DeleteFunc(n.children, func(member node) bool { return !member.sameField(node{name: "a"}) })
	return !ok || len(found) > 1 || len(found) == 1 && (found[0].isObject() || found[0].token == json.Delim('['))
}

func FuzzJSONField(f *testing.F) {
	for _, seed := range []string{`{"a":"x\n"}`, `{"b":{"a":1},"A":2e1}`, `{"a":1,"a":null}`, `{"a":[]}`, `null`} {
		f.Add(seed)
	}
	f.Fuzz(checkJSONField)
}

func FuzzContentForm(f *testing.F) {
	f.Add("a=1&b=x+y&a=2", "b=x%20y&a=1&a=2")
	f.Add("a=1;b&c", "a=%zz&&=")
	f.Fuzz(func(t *testing.T, a, b string) {
		content := func(text string) string { return key(t, keyfunc.Content(), formBody(text)) }
		formA, errA := url.ParseQuery(a)
		formB, errB := url.ParseQuery(b)
		sameMeaning := a == b || errA == nil && errB == nil && maps.EqualFunc(formA, formB, slices.Equal)
		if content(a) == content(b) && !sameMeaning {
			t.Fatalf("%q and %q match", a, b)
		}

		name, value := url.QueryEscape(a), url.QueryEscape(b)
		one, other := "x"+name+"="+value, "y"+value+"="+name
		if content(one+"&"+other) != content(other+"&"+strings.ReplaceAll(one, "+", "%20")) {
			t.Fatalf("the order of %q and %q matters", one, other)
		}
	})
}

func FuzzContentMultipart(f *testing.F) {
	f.Add("pixels", "pixels\r\n")
	f.Add("\r\n--on", "--\r\n\r\n")
	f.Fuzz(func(t *testing.T, a, b string) {
		content := func(boundary, file string) string {
			return key(t, keyfunc.Content(), multipartBody(boundary, filePart("f", "f", "image/png", file), title))
		}
		if strings.Contains(a, "--one") || strings.Contains(b, "--two") {
			t.Skip("a client picks a boundary that its content doesn't have")
		}
		if same := content("one", a) == content("two", b); same != (a == b) {
			t.Fatalf("same = %t for %q and %q", same, a, b)
		}
	})
}
