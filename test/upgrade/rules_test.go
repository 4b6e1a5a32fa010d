package upgrade_test

import (
	"cmp"
	"fmt"
	"slices"

	. "github.com/onsi/gomega"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/yaml"
)

type (
	definition = apiextensionsv1.CustomResourceDefinition
	schema     = apiextensionsv1.JSONSchemaProps
)

// refusedByV0 is OLM v0's rule: each stored object has to pass the new schema, in the API server's own validator, which leaves out CEL.
func refusedByV0(g Gomega, crd *definition, object string) error {
	var (
		internal apiextensions.JSONSchemaProps
		content  map[string]any
	)
	served := crd.Spec.Versions[0].Schema.OpenAPIV3Schema
	g.Expect(apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(served, &internal, nil)).To(Succeed())
	validator, _, err := validation.NewSchemaValidator(&internal)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(yaml.Unmarshal([]byte(object), &content)).To(Succeed())
	return validation.ValidateCustomResource(nil, content, validator).ToAggregate()
}

// refusedByV1 restates OLM v1's preflight check, which compares the schemas alone. It returns the paths of the refused changes.
// Both versions of OLM refuse to drop a stored version.
func refusedByV1(former, current *definition) (refused []string) {
	if former.Spec.Scope != current.Spec.Scope {
		refused = append(refused, "scope")
	}
	for _, version := range former.Spec.Versions {
		same := slices.IndexFunc(current.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Name == version.Name })
		if same < 0 {
			refused = append(refused, "version "+version.Name)
			continue
		}
		fields := flatten(current.Spec.Versions[same])
		for path, before := range flatten(version) {
			if after, kept := fields[path]; !kept || !onlyLoosens(before, after) {
				refused = append(refused, path)
			}
		}
	}
	return refused
}

// onlyLoosens undoes the few changes that OLM v1 accepts. Any other is refused, even one that allows more, such as dropping a pattern.
func onlyLoosens(before, after schema) bool {
	after.Description = before.Description
	if sets.New(before.Required...).HasAll(after.Required...) {
		after.Required = before.Required
	}
	if len(before.Enum) > 0 && enumOf(after).IsSuperset(enumOf(before)) {
		after.Enum = before.Enum
	}
	const lower, higher = -1, 1
	undo(&after.Minimum, before.Minimum, lower)
	undo(&after.MinLength, before.MinLength, lower)
	undo(&after.MinItems, before.MinItems, lower)
	undo(&after.MinProperties, before.MinProperties, lower)
	undo(&after.Maximum, before.Maximum, higher)
	undo(&after.MaxLength, before.MaxLength, higher)
	undo(&after.MaxItems, before.MaxItems, higher)
	undo(&after.MaxProperties, before.MaxProperties, higher)
	return equality.Semantic.DeepEqual(before, after)
}

// undo restores a bound that was dropped, or moved in a direction.
func undo[T cmp.Ordered](after **T, before *T, direction int) {
	if *after == nil || (before != nil && cmp.Compare(**after, *before) == direction) {
		*after = before
	}
}

func enumOf(s schema) sets.Set[string] {
	values := sets.New[string]()
	for _, value := range s.Enum {
		values.Insert(string(value.Raw))
	}
	return values
}

// flatten returns every field's own schema, without those of its children, by a path such as .status.conditions[0].type.
func flatten(version apiextensionsv1.CustomResourceDefinitionVersion) map[string]schema {
	fields := map[string]schema{}
	var walk func(path string, s schema)
	walk = func(path string, s schema) {
		for name, child := range s.Properties {
			walk(fmt.Sprintf("%s.%s", path, name), child)
		}
		if s.Items != nil {
			walk(path+"[0]", *s.Items.Schema)
		}
		s.Properties, s.Items = nil, nil
		fields[path] = s
	}
	walk("", *version.Schema.OpenAPIV3Schema)
	return fields
}
