package understudy_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
)

func TestNamesMatchTheOperators(t *testing.T) {
	g := NewWithT(t)
	ours, theirs := literals(g, "names.go"), literals(g, "../../../../api/v1alpha1/*.go")

	g.Expect(ours).NotTo(BeEmpty())
	for name, value := range ours {
		g.Expect(theirs).To(HaveKeyWithValue(name, value))
	}
}

func literals(g Gomega, pattern string) map[string]string {
	paths, err := filepath.Glob(pattern)
	g.Expect(err).NotTo(HaveOccurred())
	found := map[string]string{}
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		g.Expect(err).NotTo(HaveOccurred())
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.ValueSpec); ok && len(spec.Values) == 1 {
				if literal, ok := spec.Values[0].(*ast.BasicLit); ok {
					found[spec.Names[0].Name] = literal.Value
				}
			}
		}
	}
	return found
}
