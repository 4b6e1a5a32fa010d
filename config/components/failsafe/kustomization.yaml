# Removes Understudy's budgets when no leader has renewed its lease for some minutes, so that a dead operator cannot block drains for good.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - cronjob.yaml
  - rbac.yaml
components:
  - ../../image
