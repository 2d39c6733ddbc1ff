package main

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
)

const (
	guestCookie = "guest"
	csrfField   = "csrf"
	maxFormSize = 64 << 10
)

// issueGuest sets a cookie that is too long to guess, and so serves as an identity.
func issueGuest(w http.ResponseWriter, r *http.Request) string {
	guest := rand.Text()
	http.SetCookie(w, &http.Cookie{
		Name:     guestCookie,
		Value:    guest,
		Path:     "/",
		HttpOnly: true,
		Secure:   r.TLS != nil,
		SameSite: http.SameSiteLaxMode,
	})
	return guest
}

func guestOf(r *http.Request) string {
	cookie, err := r.Cookie(guestCookie)
	if err != nil {
		return ""
	}
	return cookie.Value
}

// csrf ties a form to its guest. All instances need the same secret.
type csrf struct{ secret []byte }

func (c csrf) newToken(guest string) string { return c.token(guest, rand.Text()) }

func (c csrf) token(guest, nonce string) string {
	mac := hmac.New(sha256.New, c.secret)
	mac.Write([]byte(nonce + "." + guest))
	return fmt.Sprintf("%s.%x", nonce, mac.Sum(nil))
}

func (c csrf) verify(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, maxFormSize)
		token := r.PostFormValue(csrfField)
		nonce, _, _ := strings.Cut(token, ".")
		if !hmac.Equal([]byte(token), []byte(c.token(guestOf(r), nonce))) {
			renderProblem(w, http.StatusForbidden, "This form has expired. Please start again.")
			return
		}
		next.ServeHTTP(w, r)
	})
}
