# Lets the operator delete nodes, for a NodeRotation whose removal is DeleteNode or DeleteGCEInstance.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rbac.yaml
