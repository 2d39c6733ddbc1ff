package demo

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// maxInFlight keeps a large batch within a default limit of open files.
const maxInFlight = 64

// A Request is a POST if it has a body, and else a GET.
type Request struct {
	Path   string
	Header map[string]string
	Body   string
}

// JSON returns a POST of body. The headers are names and values in turn.
func JSON(path, body string, headers ...string) Request {
	header := map[string]string{"Content-Type": "application/json"}
	for pair := range slices.Chunk(headers, 2) {
		header[pair[0]] = pair[1]
	}
	return Request{Path: path, Header: header, Body: body}
}

// Times returns n copies of the request.
func (r Request) Times(n int) []Request { return slices.Repeat([]Request{r}, n) }

func (r Request) curl(baseURL string) string {
	line := "curl -i " + baseURL + r.Path
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		line += fmt.Sprintf(" -H '%s: %s'", name, r.Header[name])
	}
	return line + " -d '" + r.Body + "'"
}

func newClient() *http.Client {
	return &http.Client{
		Transport:     &http.Transport{MaxIdleConnsPerHost: maxInFlight},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// Send sends a request to instance 0 or 1.
func (s *Site) Send(ctx context.Context, instance int, r Request) Reply {
	method := http.MethodGet
	if r.Body != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, s.Instances[instance].URL+r.Path, strings.NewReader(r.Body))
	if err != nil {
		return Reply{Err: err}
	}
	for name, value := range r.Header {
		request.Header.Set(name, value)
	}
	response, err := s.client.Do(request)
	if err != nil {
		return Reply{Err: err}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return Reply{Err: err}
	}
	return Reply{Status: response.StatusCode, Header: response.Header, Body: strings.TrimSpace(string(body))}
}

// SendTogether sends the requests concurrently, to each instance in turn.
func (s *Site) SendTogether(ctx context.Context, requests []Request) Replies {
	replies := make(Replies, len(requests))
	inFlight := make(chan struct{}, maxInFlight)
	var senders sync.WaitGroup
	for n, request := range requests {
		inFlight <- struct{}{}
		senders.Go(func() {
			replies[n] = s.Send(ctx, n%len(s.Instances), request)
			<-inFlight
		})
	}
	senders.Wait()
	return replies
}
