package main

import (
	"fmt"

	"github.com/operator-framework/api/pkg/manifests"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"sigs.k8s.io/yaml"
)

type channel struct {
	Bundles []string `arg:"" type:"existingdir"`
}

type channelDocument struct {
	Schema  string         `json:"schema"`
	Package string         `json:"package"`
	Name    string         `json:"name"`
	Entries []channelEntry `json:"entries"`
}

type channelEntry struct {
	Name      string `json:"name"`
	Replaces  string `json:"replaces,omitempty"`
	SkipRange string `json:"skipRange,omitempty"`
}

// Run copies the edges, since OLM follows a catalog's and ignores a ClusterServiceVersion's own.
func (c channel) Run() error {
	document := channelDocument{Schema: "olm.channel", Package: packageName, Name: channelName}
	for _, dir := range c.Bundles {
		bundle, err := manifests.GetBundleFromDir(dir)
		if err != nil {
			return fmt.Errorf("reading %s: %w", dir, err)
		}
		document.Entries = append(document.Entries, channelEntry{
			Name: bundle.CSV.Name, Replaces: bundle.CSV.Spec.Replaces, SkipRange: bundle.CSV.Annotations[operators.SkipRangeAnnotationKey],
		})
	}
	text, err := yaml.Marshal(document)
	if err != nil {
		return err
	}
	_, err = fmt.Printf("---\n%s", text)
	return err
}
