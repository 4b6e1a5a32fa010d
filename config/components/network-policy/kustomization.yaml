# Closes the operator's ports but for the webhook's, and opens its metrics to namespaces labelled metrics=enabled.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - network_policy.yaml
