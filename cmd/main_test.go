package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	. "github.com/onsi/gomega"

	"understudy.sh/understudy/internal/operator"
)

func TestTheDocsListEveryFlag(t *testing.T) {
	g := NewWithT(t)
	page, err := os.ReadFile("../docs/install.md")
	g.Expect(err).NotTo(HaveOccurred())
	var documented []string
	for _, row := range regexp.MustCompile("(?m)^\\| `--([a-z-]+)` \\| `?([a-z]+)").FindAllStringSubmatch(string(page), -1) {
		documented = append(documented, strings.Join(row[1:], " "))
	}

	model := kong.Must(&commands{}, kong.NoDefaultHelp(), operator.Defaults()).Model
	var declared []string
	for _, flag := range model.Flags {
		declared = append(declared, flag.Name+" all")
	}
	for _, command := range model.Children {
		for _, flag := range command.Flags {
			declared = append(declared, flag.Name+" "+command.Name)
		}
	}
	g.Expect(documented).To(ConsistOf(declared))
}
