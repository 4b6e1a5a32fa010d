package cluster

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// installation is what the manifests say about running the operator.
type installation struct {
	namespace, serviceAccount string
	args, env                 []string
}

// install applies the real manifests, less what would need a real kubelet.
func (c *Cluster) install(ctx context.Context, options Options) error {
	rendered, err := output(c.Kubectl(ctx, "kustomize", Path(cmp.Or(options.Kustomization, "config/default"))))
	if err != nil {
		return err
	}
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(rendered)); ; {
		manifest := &unstructured.Unstructured{}
		if err := decoder.Decode(manifest); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		if err := c.Install(ctx, manifest); err != nil {
			return fmt.Errorf("installing %s %s: %w", manifest.GetKind(), manifest.GetName(), err)
		}
	}
	for _, path := range options.CRDs {
		if _, err := output(c.Kubectl(ctx, "create", "--validate=false", "--filename", Path(path))); err != nil {
			return err
		}
	}
	return c.AwaitCRDs(ctx)
}

// AwaitCRDs waits until the API server serves every CRD that it has.
func (c *Cluster) AwaitCRDs(ctx context.Context) error {
	return await(ctx, "the CRDs", c.servesEveryCRD)
}

// Install creates one manifest of an installation. A Deployment only says how to run the replicas that start from now on.
func (c *Cluster) Install(ctx context.Context, manifest *unstructured.Unstructured) error {
	typed, err := c.Client.Scheme().New(manifest.GroupVersionKind())
	if err != nil {
		return c.Client.Create(ctx, manifest, client.FieldValidation("Strict"))
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(manifest.Object, typed, true); err != nil {
		return err
	}
	switch object := typed.(type) {
	case *appsv1.Deployment:
		c.installation = installationOf(object)
		return nil
	case *appsv1.DaemonSet, *batchv1.CronJob:
		return nil
	case *corev1.Service:
		// The API server still expects the Service's name in the certificate, as in a real cluster.
		object.Spec = corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "localhost"}
		return c.Client.Create(ctx, object)
	case *admissionregistrationv1.ValidatingWebhookConfiguration:
		for _, webhook := range object.Webhooks {
			webhook.ClientConfig.Service.Port = new(c.balancer.port())
		}
		return c.Client.Create(ctx, object)
	default:
		return c.Client.Create(ctx, manifest)
	}
}

func installationOf(deployment *appsv1.Deployment) installation {
	pod := deployment.Spec.Template.Spec
	found := installation{namespace: deployment.Namespace, serviceAccount: pod.ServiceAccountName, args: pod.Containers[0].Args}
	for _, variable := range pod.Containers[0].Env {
		if variable.ValueFrom == nil {
			found.env = append(found.env, variable.Name+"="+variable.Value)
		}
	}
	return found
}

func (c *Cluster) servesEveryCRD(ctx context.Context) error {
	crds := &unstructured.UnstructuredList{}
	crds.SetAPIVersion("apiextensions.k8s.io/v1")
	crds.SetKind("CustomResourceDefinitionList")
	if err := c.Client.List(ctx, crds); err != nil {
		return err
	}
	lists, err := c.Clientset.Discovery().ServerPreferredResources()
	if err != nil {
		return err
	}
	served := map[string]bool{}
	for _, list := range lists {
		group, _, _ := strings.Cut(list.GroupVersion, "/")
		for _, resource := range list.APIResources {
			served[resource.Name+"."+group] = true
		}
	}
	for _, crd := range crds.Items {
		if !served[crd.GetName()] {
			return fmt.Errorf("%s is not in discovery", crd.GetName())
		}
	}
	return nil
}

func output(cmd *exec.Cmd) ([]byte, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return stdout, nil
}
