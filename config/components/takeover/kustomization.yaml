# Lets the operator end a surge that v0.3 left in progress. This is its only right to write workloads.
# Drop it if the cluster never ran v0.3, or once the upgrade is done.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rbac.yaml
