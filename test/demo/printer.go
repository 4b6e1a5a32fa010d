package main

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/mitchellh/go-wordwrap"
	"golang.org/x/term"
)

// style is an ANSI graphic rendition.
type style string

const (
	plain  style = "0"
	bold   style = "1"
	faint  style = "2"
	red    style = "1;31"
	green  style = "32"
	yellow style = "33"
)

const (
	pageWidth = 80
	barWidth  = 48
)

type printer struct {
	out    io.Writer
	colour bool
}

func newPrinter(out *os.File) printer {
	return printer{out: out, colour: term.IsTerminal(int(out.Fd())) && os.Getenv("NO_COLOR") == ""}
}

func (p printer) paint(s style, text string) string {
	if !p.colour {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

func (p printer) note(text string) { fmt.Fprintln(p.out, wordwrap.WrapString(text, pageWidth)) }

func (p printer) heading(text string) { fmt.Fprintf(p.out, "\n%s\n\n", p.paint(bold, text)) }

func (p printer) command(text string) {
	fmt.Fprintf(p.out, "  $ %s\n\n", strings.ReplaceAll(text, "\n", "\n    "))
}

func (p printer) moment(after time.Duration, m moment) {
	margin := fmt.Sprintf("  %5.1f s  %-9s ", after.Seconds(), m.who)
	what := wordwrap.WrapString(m.what, uint(pageWidth-len(margin)))
	fmt.Fprintln(p.out, margin+p.paint(m.style, strings.ReplaceAll(what, "\n", "\n"+strings.Repeat(" ", len(margin)))))
}

func (p printer) compare(without, with outcome) {
	span := max(without.length(), with.length())
	fmt.Fprintf(p.out, "  %-9s%s\n  %-9s%s\n", "without", p.bar(without, span), "with", p.bar(with, span))
	fmt.Fprintf(p.out, "  %-9s%-*s%s\n", "", barWidth-len(seconds(span)), "0 s", seconds(span))
	fmt.Fprintf(p.out, "  %-9s%s serving   %s no ready endpoint\n\n", "", p.paint(green, "█"), p.paint(red, "·"))

	row := func(s style, name string, value func(outcome) string) {
		fmt.Fprintln(p.out, p.paint(s, fmt.Sprintf("  %-34s%9s%9s", name, value(without), value(with))))
	}
	fmt.Fprintf(p.out, "  %-34s%9s%9s\n", "", "without", "with")
	row(bold, "Seconds without a ready endpoint", func(o outcome) string { return fmt.Sprintf("%.1f", o.record.Downtime(o.served).Seconds()) })
	row(plain, "Seconds until the node is drained", func(o outcome) string { return fmt.Sprintf("%.1f", o.drained.Sub(o.started).Seconds()) })
	row(plain, "Pods created", func(o outcome) string { return strconv.Itoa(len(o.record.Created)) })
	row(plain, "Writes to the Deployment's spec", func(o outcome) string { return strconv.Itoa(o.record.SpecWrites) })
	fmt.Fprintln(p.out)
}

// bar marks each slice of time in which there was any downtime.
func (p printer) bar(o outcome, span time.Duration) string {
	var bar strings.Builder
	step, to := span/barWidth, o.started
	for range barWidth {
		from := to
		to = from.Add(step)
		if o.record.Downtime(to) > o.record.Downtime(from) {
			bar.WriteString(p.paint(red, "·"))
		} else {
			bar.WriteString(p.paint(green, "█"))
		}
	}
	return bar.String()
}

func (o outcome) length() time.Duration {
	return max(o.drained.Sub(o.started), o.served.Sub(o.started))
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.0f s", d.Seconds()) }
