package main

import (
	"fmt"
	"html"
	"os"
	"slices"
	"strings"
	"time"
)

// The chart's measures, in pixels, and how many seconds it spans.
const (
	chartLeft, chartWidth = 230.0, 560.0
	barHeight             = 14.0
	chartSeconds          = 20
)

var chartColours = []struct{ meaning, colour string }{
	{"starting", "#f0b429"}, {"serving", "#2f9e6e"}, {"terminating", "#a0aab4"}, {"no ready endpoint", "#d64545"},
}

// drawChart draws one run of each approach: a bar for each pod, and a mark where the drain returned.
func drawChart(path string, approaches []approach, outcomes [][]outcome, run int) error {
	var body strings.Builder
	text := func(x, y float64, content string) {
		fmt.Fprintf(&body, "<text x=\"%.0f\" y=\"%.0f\">%s</text>\n", x, y, html.EscapeString(strings.ReplaceAll(content, "`", "")))
	}
	rect := func(x, y, width, height float64, colour string) {
		if width > 0 {
			fmt.Fprintf(&body, "<rect x=\"%.1f\" y=\"%.0f\" width=\"%.1f\" height=\"%.0f\" fill=\"%s\"/>\n", x, y, width, height, colour)
		}
	}
	legend := 10.0
	for _, entry := range append(chartColours, struct{ meaning, colour string }{"kubectl drain returns", "#000"}) {
		rect(legend, 10, 12, 12, entry.colour)
		text(legend+17, 21, entry.meaning)
		legend += 45 + 7*float64(len(entry.meaning))
	}

	y := 45.0
	for a, runs := range outcomes {
		result, top := runs[run], y
		x := func(at time.Time) float64 {
			if at.IsZero() {
				return chartLeft + chartWidth
			}
			return chartLeft + chartWidth*min(max(at.Sub(result.started).Seconds()/chartSeconds, 0), 1)
		}
		text(10, y+barHeight-2, approaches[a].name)
		record := result.records[0]
		for _, pod := range slices.Concat(record.Originals, record.Created) {
			stages := []float64{x(pod.Created), min(x(pod.Ready), x(pod.Terminating)), x(pod.Terminating), x(pod.Gone)}
			for i := range 3 {
				rect(stages[i], y, stages[i+1]-stages[i], barHeight, chartColours[i].colour)
			}
			y += barHeight + 2
		}
		for i, sample := range record.Endpoints[:len(record.Endpoints)-1] {
			if sample.Ready == 0 {
				rect(x(sample.At), y, x(record.Endpoints[i+1].At)-x(sample.At), 5, chartColours[3].colour)
			}
		}
		rect(x(result.drained)-1, top-3, 2, y-top+4, "#000")
		y += 20
	}
	for second := 0; second <= chartSeconds; second += 5 {
		text(chartLeft+chartWidth*float64(second)/chartSeconds-6, y+5, fmt.Sprint(second, " s"))
	}
	return os.WriteFile(path, fmt.Appendf(nil,
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"820\" height=\"%.0f\" font-family=\"sans-serif\" font-size=\"13\">\n"+
			"<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n%s</svg>\n", y+15, &body), 0o644)
}
