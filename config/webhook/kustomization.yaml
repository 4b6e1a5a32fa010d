apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: understudy-system
resources:
  - manifests.yaml
  - service.yaml
patches:
  # controller-gen's names are placeholders.
  - target:
      kind: ValidatingWebhookConfiguration
    patch: |
      - op: replace
        path: /metadata/name
        value: understudy-eviction-hold
      - op: replace
        path: /webhooks/0/clientConfig/service/name
        value: understudy-webhook
      - op: replace
        path: /webhooks/0/clientConfig/service/namespace
        value: understudy-system
