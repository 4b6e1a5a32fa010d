# Runs the sentinel on every Linux node, which turns a cloud's termination notice into a taint on that node.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - daemonset.yaml
  - rbac.yaml
  - policy.yaml
components:
  - ../../image
