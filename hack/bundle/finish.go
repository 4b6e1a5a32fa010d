package main

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/blang/semver/v4"
	"github.com/operator-framework/api/pkg/manifests"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"
)

const labelVersion = "app.kubernetes.io/version"

type finish struct {
	Bundle   string    `arg:"" type:"existingdir"`
	Version  version   `required:""`
	Replaces version   `required:"" help:"The version before this one."`
	Oldest   version   `required:"" help:"The oldest version that upgrades straight to this one."`
	Created  time.Time `required:"" help:"The release's time, in RFC 3339."`
	Icon     []byte    `required:"" help:"An SVG file." type:"filecontent"`
}

type version struct{ semver.Version }

func (v *version) UnmarshalText(text []byte) (err error) {
	v.Version, err = semver.ParseTolerant(string(text))
	return err
}

func (f finish) Run() error {
	if f.Oldest.GT(f.Replaces.Version) || f.Replaces.GTE(f.Version.Version) {
		return fmt.Errorf("the versions must be in the order oldest <= replaces < version, not %s, %s, %s", f.Oldest, f.Replaces, f.Version)
	}
	bundle, err := manifests.GetBundleFromDir(f.Bundle)
	if err != nil {
		return err
	}
	csv := bundle.CSV
	csv.Name, csv.Spec.Version.Version = packageName+".v"+f.Version.String(), f.Version.Version
	csv.Spec.Replaces = packageName + ".v" + f.Replaces.String()
	csv.Annotations[operators.SkipRangeAnnotationKey] = fmt.Sprintf(">=%s <%s", f.Oldest, f.Version)
	csv.Annotations["createdAt"] = f.Created.UTC().Format(time.RFC3339)
	csv.Spec.Icon = []operators.Icon{{MediaType: "image/svg+xml", Data: base64.StdEncoding.EncodeToString(f.Icon)}}
	if err := separateFromOtherVersions(csv); err != nil {
		return err
	}
	listImages(csv)
	describeKinds(csv, bundle.V1CRDs)
	return write(filepath.Join(f.Bundle, "manifests", packageName+".clusterserviceversion.yaml"), csv)
}

// separateFromOtherVersions gives the Deployment a name and a selector of its own, and so a Service and a certificate of its own.
// Under a shared name, OLM v0 deletes the certificate with the former version, and evictions pass until it has rolled out a new one.
func separateFromOtherVersions(csv *operators.ClusterServiceVersion) error {
	deployments := csv.Spec.InstallStrategy.StrategySpec.DeploymentSpecs
	if len(deployments) != 1 {
		return fmt.Errorf("the bundle must have one Deployment, not %d", len(deployments))
	}
	deployment, release := &deployments[0], csv.Spec.Version.String()
	deployment.Name = "understudy-manager-v" + strings.ReplaceAll(release, ".", "-")
	if problems := validation.IsDNS1035Label(deployment.Name + "-service"); len(problems) > 0 {
		return fmt.Errorf("version %s cannot be part of a Service's name: %s", release, problems[0])
	}
	deployment.Label[labelVersion] = release
	deployment.Spec.Selector.MatchLabels[labelVersion] = release
	deployment.Spec.Template.Labels[labelVersion] = release
	for i := range csv.Spec.WebhookDefinitions {
		csv.Spec.WebhookDefinitions[i].DeploymentName = deployment.Name
	}
	return nil
}

// listImages names the images for tools that mirror a catalog. The first is the manager's.
func listImages(csv *operators.ClusterServiceVersion) {
	csv.Spec.RelatedImages = nil
	for _, container := range csv.Spec.InstallStrategy.StrategySpec.DeploymentSpecs[0].Spec.Template.Spec.Containers {
		csv.Spec.RelatedImages = append(csv.Spec.RelatedImages, operators.RelatedImage{Name: container.Name, Image: container.Image})
	}
	csv.Annotations["containerImage"] = csv.Spec.RelatedImages[0].Image
}

// write leaves out the status, which would not be empty.
func write(path string, csv *operators.ClusterServiceVersion) error {
	text, err := yaml.Marshal(struct {
		metav1.TypeMeta `json:",inline"`

		Metadata metav1.ObjectMeta                   `json:"metadata"`
		Spec     operators.ClusterServiceVersionSpec `json:"spec"`
	}{csv.TypeMeta, csv.ObjectMeta, csv.Spec})
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o644)
}
