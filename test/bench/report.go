package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// series is repeated measurements of one thing.
type series []float64

func (s series) quantile(q float64) float64 {
	if len(s) == 0 {
		return math.NaN()
	}
	sorted, at := slices.Sorted(slices.Values(s)), q*float64(len(s)-1)
	low, high := sorted[int(math.Floor(at))], sorted[int(math.Ceil(at))]
	return low + (high-low)*(at-math.Floor(at))
}

func (s series) median() float64 { return s.quantile(0.5) }

// String gives the median and the range.
func (s series) String() string {
	if len(s) == 0 {
		return ""
	}
	low, high := figure(slices.Min(s)), figure(slices.Max(s))
	if low == high {
		return low
	}
	return fmt.Sprintf("%s (%s to %s)", figure(s.median()), low, high)
}

func collect[T any](items []T, value func(T) float64) (s series) {
	for _, item := range items {
		if v := value(item); !math.IsNaN(v) {
			s = append(s, v)
		}
	}
	return s
}

// figure has three significant digits, or all of those before the point.
func figure(value float64) string {
	switch {
	case math.IsNaN(value):
		return ""
	case math.Abs(value) >= 100:
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}

func table(title string, columns ...string) {
	fmt.Printf("\n### %s\n\n", title)
	row(columns...)
	fmt.Println("|" + strings.Repeat("---|", len(columns)))
}

func row(cells ...string) {
	fmt.Println("| " + strings.Join(cells, " | ") + " |")
}
