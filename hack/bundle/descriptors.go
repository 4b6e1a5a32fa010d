package main

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

const (
	descriptorURN = "urn:alm:descriptor:"
	widgetURN     = descriptorURN + "com.tectonic.ui:"
)

var wordStart = regexp.MustCompile(`([a-z])([A-Z])`)

// field is one field of a spec or a status, at any depth.
type field struct {
	path, name string
	schema     apiextensionsv1.JSONSchemaProps
}

// describeKinds takes the descriptors from the schemas, so that a field's comment is all that anyone writes.
func describeKinds(csv *operators.ClusterServiceVersion, crds []*apiextensionsv1.CustomResourceDefinition) {
	schemas := map[string]*apiextensionsv1.JSONSchemaProps{}
	for _, crd := range crds {
		for _, version := range crd.Spec.Versions {
			schemas[crd.Name+"/"+version.Name] = version.Schema.OpenAPIV3Schema
		}
	}
	for i := range csv.Spec.CustomResourceDefinitions.Owned {
		kind := &csv.Spec.CustomResourceDefinitions.Owned[i]
		schema := schemas[kind.Name+"/"+kind.Version]
		kind.DisplayName, kind.Description = title(kind.Kind), oneLine(schema.Description)
		kind.SpecDescriptors, kind.StatusDescriptors = nil, nil
		for _, f := range fieldsOf("", schema.Properties["spec"]) {
			kind.SpecDescriptors = append(kind.SpecDescriptors, operators.SpecDescriptor{
				Path: f.path, DisplayName: title(f.name), Description: oneLine(f.schema.Description), XDescriptors: f.input(),
			})
		}
		for _, f := range fieldsOf("", schema.Properties["status"]) {
			kind.StatusDescriptors = append(kind.StatusDescriptors, operators.StatusDescriptor{
				Path: f.path, DisplayName: title(f.name), Description: oneLine(f.schema.Description), XDescriptors: f.display(),
			})
		}
	}
}

func fieldsOf(prefix string, parent apiextensionsv1.JSONSchemaProps) (fields []field) {
	for _, name := range slices.Sorted(maps.Keys(parent.Properties)) {
		f := field{path: prefix + name, name: name, schema: parent.Properties[name]}
		fields = append(fields, f)
		switch {
		case f.path == "conditions": // Consoles show these whole, as a table.
		case f.schema.Items != nil:
			fields = append(fields, fieldsOf(f.path+"[0].", *f.schema.Items.Schema)...)
		default:
			fields = append(fields, fieldsOf(f.path+".", f.schema)...)
		}
	}
	return fields
}

// input says how a console's form asks for the field.
func (f field) input() (urns []string) {
	for _, value := range f.schema.Enum {
		urns = append(urns, widgetURN+"select:"+strings.Trim(string(value.Raw), `"`))
	}
	widget := map[string]string{"boolean": "booleanSwitch", "integer": "number", "string": "text"}[f.schema.Type]
	if urns == nil && widget != "" {
		return []string{widgetURN + widget}
	}
	return urns
}

// display says how a console shows the field.
func (f field) display() []string {
	switch {
	case f.path == "conditions" || f.path == "phase":
		return []string{descriptorURN + "io.kubernetes." + f.path}
	case f.schema.Type == "object" || f.schema.Type == "array":
		return nil
	}
	return []string{descriptorURN + "text"}
}

// title turns minSurgeTimeSeconds into Min Surge Time Seconds.
func title(name string) string {
	return strings.ToUpper(name[:1]) + wordStart.ReplaceAllString(name, "$1 $2")[1:]
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
