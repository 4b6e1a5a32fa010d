# Takes the webhook's certificate from cert-manager. The operator loses its rights to the Secret and to the webhook's configuration.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - certificates.yaml
patches:
  - target:
      group: rbac.authorization.k8s.io
      name: understudy-certificate
    patch: |
      $patch: delete
      apiVersion: rbac.authorization.k8s.io/v1
      kind: Role
      metadata:
        name: understudy-certificate
  - patch: |
      apiVersion: admissionregistration.k8s.io/v1
      kind: ValidatingWebhookConfiguration
      metadata:
        name: understudy-eviction-hold
        annotations:
          cert-manager.io/inject-ca-from: understudy-system/understudy-webhook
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
                  - name: UNDERSTUDY_CERT_DIR
                    value: /certs
                volumeMounts:
                  - name: certs
                    mountPath: /certs
                    readOnly: true
            volumes:
              - name: certs
                secret:
                  secretName: understudy-webhook-tls
