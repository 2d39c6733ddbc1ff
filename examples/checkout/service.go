package main

import (
	"net/http"
	"strconv"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/dupguard/dupguard/keyfunc"
	dedupe "github.com/dupguard/dupguard/middleware"
	"github.com/dupguard/dupguard/redislock"
)

const maxQuantity = 9

type service struct {
	orders *store
	csrf   csrf
}

func (s *service) routes(locks *redislock.Locker) http.Handler {
	// On a double click the browser drops the first request and shows the second's
	// answer. So the second waits for the first, and gets its redirect.
	guard := dedupe.New(locks, keyfunc.Cookie(guestCookie),
		dedupe.WithPrefix("checkout"),
		dedupe.WithKey(keyfunc.ContentExcept(csrfField)), // each copy of the form has its own token
		dedupe.WithWait(15*time.Second),
		dedupe.WithReplay(15*time.Second), // short, since it also swallows a deliberate repeat
		dedupe.WithMessage("Your order is still being placed. Please wait a moment."),
		dedupe.WithRefusalHandler(func(w http.ResponseWriter, _ *http.Request, refusal *dedupe.Refusal) {
			renderProblem(w, refusal.Status, refusal.Message)
		}),
	)

	r := chi.NewRouter()
	r.Get("/", s.showForm)
	// The CSRF check comes first, so that a forged request gets no replay.
	r.With(s.csrf.verify, guard.Handler).Post("/orders", s.placeOrder)
	r.Get("/orders/{number}", s.showOrder)
	return r
}

func (s *service) showForm(w http.ResponseWriter, r *http.Request) {
	guest := guestOf(r)
	if guest == "" {
		// Issued on the POST instead, it would make two clicks two guests.
		guest = issueGuest(w, r)
	}
	render(w, http.StatusOK, "form", formPage{CSRF: s.csrf.newToken(guest), MaxQuantity: maxQuantity})
}

func (s *service) placeOrder(w http.ResponseWriter, r *http.Request) {
	quantity, err := strconv.Atoi(r.PostFormValue("quantity"))
	if err != nil || quantity < 1 || quantity > maxQuantity {
		renderProblem(w, http.StatusBadRequest, "Choose a quantity from 1 to "+strconv.Itoa(maxQuantity)+".")
		return
	}
	number := s.orders.add(order{Guest: guestOf(r), Quantity: quantity})
	http.Redirect(w, r, "/orders/"+number, http.StatusSeeOther)
}

func (s *service) showOrder(w http.ResponseWriter, r *http.Request) {
	number, guest := chi.URLParam(r, "number"), guestOf(r)
	placed, found := s.orders.find(number)
	if !found || placed.Guest != guest {
		renderProblem(w, http.StatusNotFound, "You have no order with this number.")
		return
	}
	render(w, http.StatusOK, "confirmation", confirmationPage{
		Number:     number,
		Quantity:   placed.Quantity,
		OrderCount: s.orders.countOf(guest),
	})
}
