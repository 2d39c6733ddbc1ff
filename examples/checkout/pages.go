package main

import (
	_ "embed"
	"html/template"
	"log/slog"
	"net/http"
)

//go:embed pages.html
var pagesHTML string

var pages = template.Must(template.New("pages").Parse(pagesHTML))

type formPage struct {
	CSRF        string
	MaxQuantity int
}

type confirmationPage struct {
	Number     string
	Quantity   int
	OrderCount int
}

type problemPage struct{ Message string }

func render[Page formPage | confirmationPage | problemPage](w http.ResponseWriter, status int, name string, page Page) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	if err := pages.ExecuteTemplate(w, name, page); err != nil {
		slog.Warn("a page was cut short", "page", name, "error", err)
	}
}

func renderProblem(w http.ResponseWriter, status int, message string) {
	render(w, status, "problem", problemPage{message})
}
