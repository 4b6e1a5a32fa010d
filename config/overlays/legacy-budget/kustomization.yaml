# PodDisruptionBudgets hold evictions, as in v0.3.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../default
components:
  - ../../components/failsafe
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: understudy-manager
        namespace: understudy-system
      spec:
        template:
          spec:
            containers:
              - name: manager
                env:
                  - name: UNDERSTUDY_MECHANISM
                    value: budget
