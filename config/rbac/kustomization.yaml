apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: understudy-system
resources:
  - service_account.yaml
  - role.yaml
  - role_binding.yaml
  - certificate_role.yaml
  - metrics_reader_role.yaml
  - user_roles.yaml
patches:
  # controller-gen's name is a placeholder.
  - target:
      kind: ClusterRole|Role
      name: manager
    patch: |
      - op: replace
        path: /metadata/name
        value: understudy-manager
