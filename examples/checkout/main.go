// Checkout is an HTML form on which a double click makes one order, and lands on
// its confirmation page. The part to copy is service.go; this file drives the demo.
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"time"

	"github.com/dupguard/dupguard/examples/internal/demo"
)

func main() { demo.Main(newExample(newStore(demo.Latency(300 * time.Millisecond)))) }

func newExample(orders *store) demo.Example {
	s := &service{orders: orders, csrf: csrf{secret: []byte(rand.Text())}}
	guest := rand.Text()
	return demo.Example{
		Name:  "checkout",
		Start: func(instance *demo.Instance) http.Handler { return s.routes(instance.Locks) },
		Play:  play,
		Try:   form{guest: guest, token: s.csrf.newToken(guest)}.submit("1"),
	}
}

func play(ctx context.Context, site *demo.Site, out io.Writer) error {
	f, err := loadForm(ctx, site, "")
	if err != nil {
		return err
	}
	clicks := site.SendTogether(ctx, f.submit("1").Times(2))
	demo.Print(out, "A double click, one request to each instance:", clicks...)

	location := clicks[1].Header.Get("Location")
	page := site.Send(ctx, 0, f.get(location))
	number, count := find(orderNumberPattern, page), find(orderCountPattern, page)
	fmt.Fprintf(out, "The confirmation page shows order %s. Orders of this guest: %s.\n", number, count)
	return errors.Join(
		demo.Expect("redirects", clicks.Count(http.StatusSeeOther), 2),
		demo.Expect("the other click's redirect", clicks[0].Header.Get("Location"), location),
		demo.Expect("orders of the guest", count, "1"),
	)
}

var (
	tokenPattern       = regexp.MustCompile(`name="csrf" value="([^"]+)"`)
	orderNumberPattern = regexp.MustCompile(`id="order-number">(\d+)`)
	orderCountPattern  = regexp.MustCompile(`id="order-count">(\d+)`)
)

func find(pattern *regexp.Regexp, page demo.Reply) string {
	if match := pattern.FindStringSubmatch(page.Body); match != nil {
		return match[1]
	}
	return ""
}

// A form is what a browser has after loading the checkout.
type form struct{ guest, token string }

// loadForm loads it as the given guest or, with "", as a new one.
func loadForm(ctx context.Context, site *demo.Site, guest string) (form, error) {
	f := form{guest: guest}
	page := site.Send(ctx, 0, f.get("/"))
	if cookie, err := http.ParseSetCookie(page.Header.Get("Set-Cookie")); err == nil {
		f.guest = cookie.Value
	}
	if f.token = find(tokenPattern, page); f.token == "" || f.guest == "" {
		return form{}, fmt.Errorf("the form came without its token or cookie: %s", page)
	}
	return f, nil
}

func (f form) get(path string) demo.Request {
	return demo.Request{Path: path, Header: map[string]string{"Cookie": guestCookie + "=" + f.guest}}
}

func (f form) submit(quantity string) demo.Request {
	request := f.get("/orders")
	request.Header["Content-Type"] = "application/x-www-form-urlencoded"
	request.Body = url.Values{csrfField: {f.token}, "quantity": {quantity}}.Encode()
	return request
}
