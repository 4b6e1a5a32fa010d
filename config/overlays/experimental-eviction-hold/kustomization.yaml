# The webhook holds evictions. This is what config/default does too; the overlay says so explicitly.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../default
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
                    value: hold
