package plugin

import (
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"
	"sigs.k8s.io/yaml"
)

// format is the value of -o. The zero value is for people.
type format struct {
	value   string
	allowed []string
}

const (
	formatJSON = "json"
	formatYAML = "yaml"
	formatWide = "wide"
)

func addFormat(command *cobra.Command, more ...string) *format {
	f := &format{allowed: append([]string{formatJSON, formatYAML}, more...)}
	command.Flags().VarP(f, "output", "o", "Output format: "+strings.Join(f.allowed, ", "))
	cobra.CheckErr(command.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(f.allowed, cobra.ShellCompDirectiveNoFileComp)))
	return f
}

func (f *format) String() string { return f.value }
func (f *format) Type() string   { return "format" }

func (f *format) Set(text string) error {
	if f.value = typedName(text); !slices.Contains(f.allowed, f.value) {
		return fmt.Errorf("must be one of %s", strings.Join(f.allowed, ", "))
	}
	return nil
}

func (f *format) forPrograms() bool { return f.value == formatJSON || f.value == formatYAML }

func (f *format) encode[T any](out io.Writer, value T) error {
	encoded, err := json.MarshalIndent(value, "", "  ")
	if encoded = append(encoded, '\n'); err == nil && f.value == formatYAML {
		encoded, err = yaml.JSONToYAML(encoded)
	}
	if err == nil {
		_, err = out.Write(encoded)
	}
	return err
}

// printable escapes whatever a terminal would obey rather than show. Messages quote anyone who can create a pod.
func printable(text string) string {
	var shown strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			shown.WriteRune(r)
		} else {
			shown.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return shown.String()
}

// printableLines is for text whose line breaks are wanted.
func printableLines(text string) string {
	lines := strings.Split(strings.ReplaceAll(strings.TrimSpace(text), "\t", "  "), "\n")
	for i := range lines {
		lines[i] = printable(lines[i])
	}
	return strings.Join(lines, "\n")
}

// say prints one line.
func (s *session) say(format string, args ...any) {
	fmt.Fprintln(s.Out, printable(fmt.Sprintf(format, args...)))
}

func (s *session) warn(format string, args ...any) {
	fmt.Fprintln(s.ErrOut, "Warning:", printable(fmt.Sprintf(format, args...)))
}

// table prints rows under a header, leaving out the columns that have none.
func (s *session) table(header []string, rows [][]string) {
	const padding = 3
	columns := tabwriter.NewWriter(s.Out, 0, 0, padding, ' ', 0)
	for _, row := range slices.Concat([][]string{header}, rows) {
		var cells []string
		for i, cell := range row {
			if header[i] != "" {
				cells = append(cells, printable(cell))
			}
		}
		fmt.Fprintln(columns, strings.Join(cells, "\t"))
	}
	_ = columns.Flush() // Like every other write to the terminal.
}

// headerIf is a column's header, or none.
func headerIf(shown bool, header string) string {
	if !shown {
		return ""
	}
	return header
}

var plainWord = regexp.MustCompile(`^[-\w./=:@,]+$`)

// kubectl words a command for pasting into a shell. It goes to the cluster that this one went to, as the same user.
func (s *session) kubectl(args ...string) string {
	for _, flag := range []struct{ name, value string }{
		{"--kubeconfig", *s.flags.KubeConfig}, {"--context", *s.flags.Context}, {"--cluster", *s.flags.ClusterName},
		{"--server", *s.flags.APIServer}, {"--user", *s.flags.AuthInfoName}, {"--as", *s.flags.Impersonate},
	} {
		if flag.value != "" {
			args = append(args, flag.name+"="+flag.value)
		}
	}
	for _, group := range *s.flags.ImpersonateGroup {
		args = append(args, "--as-group="+group)
	}
	words := []string{"kubectl"}
	for _, arg := range args {
		if !plainWord.MatchString(arg) {
			arg = "'" + strings.ReplaceAll(printable(arg), "'", `'\''`) + "'"
		}
		words = append(words, arg)
	}
	return strings.Join(words, " ")
}

// count words a number of things that take an s.
func count(n int, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return strconv.Itoa(n) + " " + thing + "s"
}

// fromNow words how far off a time is.
func (s *session) fromNow(at time.Time) string {
	if left := at.Sub(s.clock.Now()); left >= 0 {
		return "in " + duration.HumanDuration(left)
	}
	return duration.HumanDuration(s.clock.Since(at)) + " ago"
}
