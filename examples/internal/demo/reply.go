package demo

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// A Reply is a response or, with a Status of 0, the reason why none came.
type Reply struct {
	Status int
	Header http.Header
	Body   string
	Err    error
}

// Replayed reports whether the guard sent a stored response.
func (r Reply) Replayed() bool { return r.Header.Get("Idempotent-Replayed") == "true" }

func (r Reply) String() string {
	if r.Err != nil {
		return "no answer: " + r.Err.Error()
	}
	text := strings.TrimSpace(fmt.Sprint(r.Status, " ", r.Header.Get("Location"), r.Body))
	if r.Replayed() {
		text += " (replayed)"
	}
	return text
}

// Replies are the answers to requests that were sent together.
type Replies []Reply

// Count returns how many have the status.
func (rs Replies) Count(status int) (count int) {
	for _, reply := range rs {
		if reply.Status == status {
			count++
		}
	}
	return count
}

// Print writes a title, and then each distinct reply with its count.
func Print(out io.Writer, title string, replies ...Reply) {
	counts := map[string]int{}
	for _, reply := range replies {
		counts[reply.String()]++
	}
	fmt.Fprintln(out, title)
	for _, text := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(out, "%6d x %s\n", counts[text], text)
	}
}

// Expect returns an error unless got is want.
func Expect[T comparable](what string, got, want T) error {
	if got != want {
		return fmt.Errorf("%s: got %v, want %v", what, got, want)
	}
	return nil
}
