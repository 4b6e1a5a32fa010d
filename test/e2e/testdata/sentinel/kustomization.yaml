# The sentinel, asking a closed port on its node's loopback in place of any cloud.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
components:
  - ../../../../config/components/sentinel
patches:
  - patch: |
      apiVersion: apps/v1
      kind: DaemonSet
      metadata:
        name: understudy-sentinel
        namespace: kube-system
      spec:
        template:
          spec:
            containers:
              - name: sentinel
                env:
                  - name: UNDERSTUDY_CLOUD
                    value: azure
                  - name: UNDERSTUDY_METADATA_URL
                    value: http://127.0.0.1:1
