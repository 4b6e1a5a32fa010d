package install_test

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/yaml"
)

var (
	roleManifest = regexp.MustCompile("(?m)^kind: (Cluster)?Role$")
	roleHeading  = regexp.MustCompile("^### ((?:Cluster)?Role) `(.+)`$")
	rightsRow    = regexp.MustCompile("^\\| (`.+?`) \\| ([a-z, ]+) \\| \\S.+ \\|$")
)

func TestEveryRightHasItsReasonInTheDocs(t *testing.T) {
	granted, documented := grantedRights(t), documentedRights(t)
	g := NewWithT(t)
	g.Expect(granted.Has(right("ClusterRole", "understudy-manager", "pods", "watch"))).To(BeTrue(), "the generated role was not found")
	if missing := granted.Difference(documented); missing.Len() > 0 {
		t.Errorf("docs/security.md needs a row with the reason for:\n%s", strings.Join(sets.List(missing), "\n"))
	}
	if stale := documented.Difference(granted); stale.Len() > 0 {
		t.Errorf("docs/security.md lists what is not granted:\n%s", strings.Join(sets.List(stale), "\n"))
	}
}

func right(kind, role, resource, verb string) string {
	return kind + " " + role + ": " + resource + " " + verb
}

func documentedRights(t *testing.T) sets.Set[string] {
	t.Helper()
	page, err := os.ReadFile("../../docs/security.md")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	rights := sets.New[string]()
	var role []string
	for line := range strings.Lines(string(page)) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "#") {
			role = roleHeading.FindStringSubmatch(line)
		}
		row := rightsRow.FindStringSubmatch(line)
		if role == nil || row == nil {
			continue
		}
		for resource := range strings.SplitSeq(row[1], ",") {
			for verb := range strings.SplitSeq(row[2], ",") {
				rights.Insert(right(role[1], role[2], strings.Trim(resource, "` "), strings.TrimSpace(verb)))
			}
		}
	}
	return rights
}

func grantedRights(t *testing.T) sets.Set[string] {
	t.Helper()
	rights := sets.New[string]()
	NewWithT(t).Expect(filepath.WalkDir("../../config", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".yaml" {
			return err
		}
		roles, err := rolesIn(path)
		for _, role := range roles {
			rights.Insert(rightsOf(role)...)
		}
		return err
	})).To(Succeed())
	return rights
}

// rolesIn reads Roles as ClusterRoles too, since their rules are alike.
func rolesIn(path string) (roles []rbacv1.ClusterRole, _ error) {
	content, err := os.ReadFile(path)
	if err != nil || !roleManifest.Match(content) {
		return nil, err
	}
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(content)); ; {
		var role rbacv1.ClusterRole
		if err := decoder.Decode(&role); errors.Is(err, io.EOF) {
			return roles, nil
		} else if err != nil {
			return nil, err
		}
		if role.Name == "manager" { // controller-gen's name, which the kustomization replaces.
			role.Name = "understudy-manager"
		}
		roles = append(roles, role)
	}
}

// rightsOf writes a right to one object as resource:name.
func rightsOf(role rbacv1.ClusterRole) (rights []string) {
	for _, rule := range role.Rules {
		resources := slices.Clone(rule.NonResourceURLs)
		for _, resource := range rule.Resources {
			if len(rule.ResourceNames) == 0 {
				resources = append(resources, resource)
			}
			for _, name := range rule.ResourceNames {
				resources = append(resources, resource+":"+name)
			}
		}
		for _, resource := range resources {
			for _, verb := range rule.Verbs {
				rights = append(rights, right(role.Kind, role.Name, resource, verb))
			}
		}
	}
	return rights
}
