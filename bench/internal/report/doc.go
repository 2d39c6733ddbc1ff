// Package report writes results as Markdown tables and an SVG chart.
package report
