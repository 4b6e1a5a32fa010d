# The input of `make bundle`: how an installation under OLM differs from config/base. hack/bundle adds what Kustomize cannot.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
# A console offers the first example of each kind, and the samples start with the plainest.
sortOptions:
  order: fifo
resources:
  - bases/understudy.clusterserviceversion.yaml
  - ../base
  - ../samples
  - ../scorecard
components:
  - ../components/takeover
patches:
  - path: manager.yaml
  - path: v03_schema.yaml
    target:
      kind: CustomResourceDefinition
      name: understudies.apps.understudy.sh
  # OLM issues the certificate.
  - target:
      group: rbac.authorization.k8s.io
      name: understudy-certificate
    patch: |
      $patch: delete
      apiVersion: rbac.authorization.k8s.io/v1
      kind: Role
      metadata:
        name: understudy-certificate
