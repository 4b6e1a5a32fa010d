# The operator without its admission policies. Most installations start from config/default.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - ../crd
  - ../rbac
  - ../manager
  - ../webhook
components:
  - ../image
labels:
  - pairs:
      app.kubernetes.io/name: understudy
