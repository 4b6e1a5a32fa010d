# Confines the operator's writes, and makes a Handover take the right to evict its pod. config/default includes this.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - budgets.yaml
  - deployments.yaml
  - handovers.yaml
  - nodes.yaml
  - pods.yaml
  - replicasets.yaml
  - move_role.yaml
