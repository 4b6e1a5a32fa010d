apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - understudy.yaml
  - understudy_selector.yaml
  - understudy_agones.yaml
  - understudy_jobs.yaml
  - clusterunderstudy.yaml
  - handover.yaml
  - noderotation.yaml
