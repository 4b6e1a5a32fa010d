package snapshot

import (
	"cmp"
	"context"
	"strings"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/internal/decide"
	"understudy.sh/understudy/internal/kube"
	"understudy.sh/understudy/internal/probe"
)

// State says whether the operator holds evictions.
type State string

// The states of the operator.
const (
	NotInstalled State = "NotInstalled"
	Answering    State = "Answering"
	NotAnswering State = "NotAnswering"
	// Unverified is installed, and taken to be answering: the user may not probe it, and no status says otherwise.
	Unverified State = "Unverified"
)

// Up reports whether the webhook answers, as far as is known.
func (s State) Up() bool { return s == Answering || s == Unverified }

// Operator is what is known of the installation.
type Operator struct {
	State State
	// Config has the settings of the operator's Deployment if that can be read, and otherwise the defaults.
	Config decide.Config

	webhooks probe.Webhooks
}

// Reaches reports whether a namespace's evictions are sent to the webhook. Where that cannot be read, they are taken to be.
func (o Operator) Reaches(namespace *corev1.Namespace) bool {
	return namespace == nil || len(o.webhooks) == 0 || o.webhooks.Reach(namespace)
}

// Locate finds the operator's namespace through its webhook, unless that namespace is given.
func Locate(ctx context.Context, c client.Reader, namespace string) (Operator, error) {
	var configurations admissionregistrationv1.ValidatingWebhookConfigurationList
	err := c.List(ctx, &configurations)
	if apierrors.IsForbidden(err) {
		err = nil
	}
	operator := Operator{State: Unverified, Config: decide.DefaultConfig(), webhooks: probe.WebhooksIn(configurations.Items...)}
	for _, webhook := range operator.webhooks {
		if service := webhook.ClientConfig.Service; service != nil {
			operator.Config.Namespace = service.Namespace
		}
	}
	operator.Config.Namespace = cmp.Or(namespace, operator.Config.Namespace)
	return operator, err
}

func (l *loader) readOperator(ctx context.Context) error {
	operator, err := Locate(ctx, l.client, l.scope.OperatorNamespace)
	if err != nil {
		return err
	}
	namespace := operator.Config.Namespace
	own := kind{&appsv1.DeploymentList{}, "the operator's namespace: its default settings are assumed, and its off switch is not seen"}
	err = kube.Each(ctx, l.client, own.list, func(object client.Object) {
		if deployment, ok := object.(*appsv1.Deployment); ok {
			operator.Config = configure(operator.Config, deployment)
		}
	}, client.InNamespace(namespace))
	l.snapshot.Operator = operator
	if err := l.forgive(own, err); err != nil {
		return err
	}
	return client.IgnoreNotFound(l.get(ctx, own, namespace, &corev1.Namespace{}))
}

// configure applies the settings of a Deployment, if it is the operator's. They are always in its environment, never in its arguments.
// A value that does not parse is left out: an operator that was given one is not running.
func configure(config decide.Config, deployment *appsv1.Deployment) decide.Config {
	template := deployment.Spec.Template
	if !config.OwnPod(&corev1.Pod{Namespace: deployment.Namespace, Labels: template.Labels}) {
		return config
	}
	env := map[string]string{}
	for _, container := range template.Spec.Containers {
		for _, variable := range container.Env {
			env[variable.Name] = strings.TrimSpace(variable.Value)
		}
	}
	if strings.EqualFold(env["UNDERSTUDY_MECHANISM"], string(v1alpha1.MechanismBudget)) {
		config.Mechanism = v1alpha1.MechanismBudget
	}
	if limit, err := time.ParseDuration(env["UNDERSTUDY_MAX_HOLD"]); err == nil {
		config.MaxHold = limit
	}
	if limit, err := time.ParseDuration(env["UNDERSTUDY_MAX_PIN"]); err == nil {
		config.MaxPin = limit
	}
	if keys := strings.Fields(strings.ReplaceAll(env["UNDERSTUDY_DRAIN_TAINTS"], ",", " ")); len(keys) > 0 {
		config.DrainTaints = keys
	}
	return config
}
