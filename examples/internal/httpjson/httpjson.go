// Package httpjson stands for the JSON helpers that every service has.
package httpjson

import (
	"encoding/json"
	"net/http"
)

const maxBodySize = 1 << 20

// Read decodes the request's body.
func Read[T any](w http.ResponseWriter, r *http.Request) (T, error) {
	var value T
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBodySize)).Decode(&value)
	return value, err
}

// Write answers with the value.
func Write[T any](w http.ResponseWriter, status int, value T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // it fails only if the client has gone
}

// Error answers with {"error": message}.
func Error(w http.ResponseWriter, status int, message string) {
	Write(w, status, map[string]string{"error": message})
}
