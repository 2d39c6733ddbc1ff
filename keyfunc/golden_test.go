package keyfunc_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/dupguard/dupguard/keyfunc"
)

// These values are in Redis keys that two releases share during a deploy.
// A change needs a new format version, and an edit to docs/keys.md.

func TestContentFormatIsStable(t *testing.T) {
	everyHeader := message{query: "a;b", mediaType: "Text/CSV;charset=utf-8;Header=present", body: "a,b", header: http.Header{
		"Content-Type":     {"text/plain"},
		"Content-Encoding": {"br"},
		"Content-Range":    {"bytes 0-2/9"},
		"If-Match":         {`"1"`, `"2"`},
	}}
	for want, m := range map[string]message{
		"eep0EXyeaFzwDfk9WUEvWe_ey2gyGb5uoMUuhrmxwiY": {},
		"yWWQW0CwITwPopjfRwQ1aQlaPaMsgSm3lPirSgYDy6U": jsonBody(`{"sku":"A\u00e9","qty":2.50,"tags":[true,null,{}],"имя":"x","SKU":-1}`),
		"4Fq3MWLhpIKli6j4uFMSIgfrD0XEJ1MwVKmqTAQRz-Q": jsonBody(`{"a":"` + strings.Repeat("x", 505) + `"}`), // the longest inline object
		"838n5AECFKXBWz4E_slrNFnT10I2Wsv5YNl7FTM0sTM": jsonBody(`{"a":"` + strings.Repeat("x", 506) + `"}`),
		"u5nB7V59LlOi5z439HbzUTGFjmhz96LaZ7dxAeegHQI": jsonBody(wideObject(200, false)),
		"qaVSu3az5H5JWgDoQaiamLGAGWjPa-RlqpWSbh5dLAY": {query: "z=%2F&flag", mediaType: formType, body: "b=x+y&a=2&a=1"},
		"-7dFqXm5dDY313bKDwoWt9oDMZXJz2i8jRa49MyXSAk": multipartBody("x", title, photo),
		"cj1UigE73Twr5jEMTK2RBQyyB5ONbVJjA86t0SoiWdE": {mediaType: "multipart/form-data; boundary=x", body: "junk"},
		"3pzNtCyL8pxMBCWFeqFmlKe19Fyu4ykjbYiJmO9Qtjc": everyHeader,
		"FBHHqvPuAIt6gfxIDn-Thnw1QwYUuSoG3zeMDFRqp74": jsonBody(strings.Repeat("x", 3<<20)),
	} {
		if got := key(t, keyfunc.Content(), m); got != want {
			t.Errorf("%.80q gave %s, want %s", m, got, want)
		}
	}
}

func TestCombinedFormatIsStable(t *testing.T) {
	name := keyfunc.Query("name")
	for want, f := range map[string]keyfunc.Func{
		"(anyone)":                     keyfunc.Anyone,
		"example.com:a%3Ab+%C3%A9%25":  keyfunc.Join(keyfunc.Host, name),
		"1:a:b é%":                     keyfunc.FirstOf(keyfunc.Header("X-User-Id"), name),
		"0%3Aexample.com:%28anyone%29": keyfunc.Join(keyfunc.FirstOf(keyfunc.Host), keyfunc.Anyone),
	} {
		if got := key(t, f, query("name=a:b+%C3%A9%25")); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
