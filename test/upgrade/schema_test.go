package upgrade_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
)

func TestOLMV0AcceptsWhateverV03HasStored(t *testing.T) {
	for name, stored := range map[string]struct {
		object string
		// odd objects would stop the upgrade, if the bundle had the Kustomize install's schema.
		odd bool
	}{
		"the least": {object: `spec: {targetRef: {name: web}}`},
		"every field": {object: `{
			spec: {targetRef: {kind: Deployment, name: web}, hostageMode: "off", surgeReplicas: 2, readinessDeadlineSeconds: 86400, minSurgeTimeSeconds: 0},
			status: {phase: Surging, mode: always, observedGeneration: 3,
				blockedSince: "2026-01-01T00:00:00Z", lastSurgeTime: "2026-01-01T00:00:00Z", lastReleaseTime: "2026-01-01T00:00:00Z",
				conditions: [{type: TargetSupported, status: "True", reason: Supported, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}]}}`},
		"a misspelt kind":  {`spec: {targetRef: {kind: deployment, name: web}}`, true},
		"a misspelt name":  {`spec: {targetRef: {name: Web}}`, true},
		"no deadline":      {`spec: {targetRef: {name: web}, readinessDeadlineSeconds: 0}`, true},
		"negative numbers": {`spec: {targetRef: {name: web}, surgeReplicas: -1, minSurgeTimeSeconds: -1}`, true},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			object := "---\n" + strings.ReplaceAll(stored.object, "\t", " ")
			g.Expect(refusedByV0(g, crdOf(g, load(g, formerBundle), understudies), object)).To(Succeed(), "v0.3 could not have stored this")
			g.Expect(refusedByV0(g, crdOf(g, load(g, currentBundle), understudies), object)).To(Succeed())
			g.Expect(refusedByV0(g, generatedCRDs(g)[understudies], object) != nil).To(Equal(stored.odd))
		})
	}
}

func TestOLMV1AcceptsTheChangeOfSchema(t *testing.T) {
	g := NewWithT(t)
	current := load(g, currentBundle)
	for _, former := range load(g, formerBundle).V1CRDs {
		g.Expect(refusedByV1(former, crdOf(g, current, former.Name))).To(BeEmpty(), "undo these changes, or add them to config/manifests/v03_schema.yaml")
	}
}

func TestTheBundleLacksOnlyTheRulesThatOLMRefuses(t *testing.T) {
	g := NewWithT(t)
	bundle, generated := load(g, currentBundle), generatedCRDs(g)
	var differing []string
	for name, crd := range generated {
		bundled := flatten(crdOf(g, bundle, name).Spec.Versions[0])
		for path, field := range flatten(crd.Spec.Versions[0]) {
			if !equality.Semantic.DeepEqual(field, bundled[path]) {
				differing = append(differing, path)
			}
		}
	}
	g.Expect(differing).To(ConsistOf(refusedByV1(crdOf(g, load(g, formerBundle), understudies), generated[understudies])))
}

// change is an edit to one field of v0.3's schema.
type change struct {
	path    string
	edit    func(*schema)
	refused bool
}

var changes = map[string]change{
	"a new optional field":  {".spec", func(s *schema) { s.Properties["new"] = schema{Type: "integer", Minimum: new(1.0)} }, false},
	"a new description":     {".spec", func(s *schema) { s.Description = "New." }, false},
	"a field made optional": {".spec", func(s *schema) { s.Required = nil }, false},
	"a field made required": {".spec", func(s *schema) { s.Required = append(s.Required, "hostageMode") }, true},
	"a new CEL rule":        {".spec", func(s *schema) { s.XValidations = apiextensionsv1.ValidationRules{{Rule: "true"}} }, true},
	"one more enum value":   {".spec.hostageMode", func(s *schema) { s.Enum = append(s.Enum, raw(`"new"`)) }, false},
	"one enum value fewer":  {".spec.hostageMode", func(s *schema) { s.Enum = s.Enum[1:] }, true},
	"a dropped enum":        {".spec.hostageMode", func(s *schema) { s.Enum = nil }, true},
	"a new enum":            {".spec.targetRef.kind", func(s *schema) { s.Enum = append(s.Enum, raw(`"Deployment"`)) }, true},
	"a new pattern":         {".spec.targetRef.name", func(s *schema) { s.Pattern = ".*" }, true},
	"a new default":         {".spec.targetRef.name", func(s *schema) { s.Default = new(raw(`"web"`)) }, true},
	"another default":       {".spec.surgeReplicas", func(s *schema) { s.Default = new(raw(`2`)) }, true},
	"another type":          {".spec.surgeReplicas", func(s *schema) { s.Type = "string" }, true},
	"a new minimum":         {".spec.surgeReplicas", func(s *schema) { s.Minimum = new(0.0) }, true},
	"a looser maximum":      {".status.conditions[0].reason", func(s *schema) { s.MaxLength = new(int64(2048)) }, false},
	"a tighter maximum":     {".status.conditions[0].reason", func(s *schema) { s.MaxLength = new(int64(8)) }, true},
	"a dropped minimum":     {".status.conditions[0].reason", func(s *schema) { s.MinLength = nil }, false},
	"a tighter minimum":     {".status.conditions[0].reason", func(s *schema) { s.MinLength = new(int64(2)) }, true},
	"a dropped pattern":     {".status.conditions[0].reason", func(s *schema) { s.Pattern = "" }, true},
	"another list type":     {".status.conditions", func(s *schema) { s.XListType = new("atomic") }, true},
}

func TestOLMV1RefusesUnsafeChanges(t *testing.T) {
	g := NewWithT(t)
	former := crdOf(g, load(g, formerBundle), understudies)
	for name, change := range changes {
		var want []string
		if change.refused {
			want = []string{change.path}
		}
		g.Expect(refusedByV1(former, change.appliedTo(former))).To(Equal(want), name)
	}

	removal := change{path: ".spec", edit: func(s *schema) { delete(s.Properties, "surgeReplicas") }}
	g.Expect(refusedByV1(former, removal.appliedTo(former))).To(ConsistOf(".spec.surgeReplicas"))

	other := former.DeepCopy()
	other.Spec.Scope, other.Spec.Versions[0].Name = apiextensionsv1.ClusterScoped, "v1"
	g.Expect(refusedByV1(former, other)).To(ConsistOf("scope", "version v1alpha1"))
}

func (c change) appliedTo(crd *definition) *definition {
	var descend func(s *schema, steps []string)
	descend = func(s *schema, steps []string) {
		switch {
		case len(steps) == 0:
			c.edit(s)
		case steps[0] == "[0]":
			descend(s.Items.Schema, steps[1:])
		default:
			child := s.Properties[steps[0]]
			descend(&child, steps[1:])
			s.Properties[steps[0]] = child
		}
	}
	crd = crd.DeepCopy()
	descend(crd.Spec.Versions[0].Schema.OpenAPIV3Schema, strings.Split(strings.ReplaceAll(c.path, "[", ".["), ".")[1:])
	return crd
}

func raw(json string) apiextensionsv1.JSON { return apiextensionsv1.JSON{Raw: []byte(json)} }
