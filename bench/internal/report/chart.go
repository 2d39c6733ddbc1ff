package report

import (
	"fmt"
	"html"
	"strings"
)

// A Chart is horizontal bars that start at zero.
type Chart struct {
	Title string
	Bars  []Bar
}

// A Bar is one value of a Chart.
type Bar struct {
	Label     string
	Value     float64
	Highlight bool
}

// SVG draws the chart on a background of its own, to suit light and dark pages.
func (c Chart) SVG() string {
	const width, top, rowHeight, barHeight, barLeft, barRoom = 760, 52, 30, 20, 240, 440
	var longest float64
	for _, bar := range c.Bars {
		longest = max(longest, bar.Value)
	}
	height, title := top+rowHeight*len(c.Bars)+10, html.EscapeString(c.Title)

	var out strings.Builder
	fmt.Fprintf(&out, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" role="img" font-family="sans-serif" font-size="13" fill="#1f2328">
<title>%[3]s</title>
<rect width="100%%" height="100%%" fill="#fff"/>
<text x="16" y="30" font-size="15" font-weight="bold">%[3]s</text>
`, width, height, title)
	for i, bar := range c.Bars {
		y, length, fill := top+i*rowHeight, int(barRoom*bar.Value/longest), "#afb8c1"
		if bar.Highlight {
			fill = "#0969da"
		}
		baseline := y + barHeight - 5
		fmt.Fprintf(&out, `<text x="%d" y="%d" text-anchor="end">%s</text>`, barLeft-10, baseline, html.EscapeString(bar.Label))
		fmt.Fprintf(&out, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s"/>`, barLeft, y, length, barHeight, fill)
		fmt.Fprintf(&out, "<text x=\"%d\" y=\"%d\">%s</text>\n", barLeft+length+8, baseline, Number(bar.Value))
	}
	return out.String() + "</svg>\n"
}
