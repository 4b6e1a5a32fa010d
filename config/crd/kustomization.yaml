apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - bases/apps.understudy.sh_clusterunderstudies.yaml
  - bases/apps.understudy.sh_handovers.yaml
  - bases/apps.understudy.sh_noderotations.yaml
  - bases/apps.understudy.sh_understudies.yaml
