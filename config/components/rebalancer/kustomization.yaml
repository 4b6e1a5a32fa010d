# Runs the descheduler's strategies, and moves each pod stand-in first. See docs/rebalancing.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - deployment.yaml
  - rbac.yaml
# The name gets a hash, so a new policy restarts the rebalancer.
configMapGenerator:
  - name: understudy-rebalancer
    namespace: understudy-system
    files: [policy.yaml]
    options:
      labels:
        app.kubernetes.io/name: understudy
components:
  - ../../image
