apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: understudy-system
resources:
  - deployment.yaml
  - budget.yaml
  - priority_class.yaml
  - metrics_service.yaml
