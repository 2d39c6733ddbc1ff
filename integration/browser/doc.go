// Package browser has Chromium double-click the form of examples/checkout.
//
// To keep the screenshot of the page on which it lands:
//
//	go test ./browser -artifacts -outputdir /tmp
package browser
