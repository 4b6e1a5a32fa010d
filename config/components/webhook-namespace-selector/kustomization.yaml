# Keeps some namespaces' evictions away from the webhook, which leaves their pods unprotected.
# The selector has to match understudy-system, where the operator probes the webhook.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - patch: |
      apiVersion: admissionregistration.k8s.io/v1
      kind: ValidatingWebhookConfiguration
      metadata:
        name: understudy-eviction-hold
      webhooks:
        - name: eviction-hold.understudy.sh
          namespaceSelector:
            matchExpressions:
              - key: kubernetes.io/metadata.name
                operator: NotIn
                values: [kube-system]
