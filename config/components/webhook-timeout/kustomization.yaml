# Gives the webhook longer to answer. An eviction that it does not answer in time is admitted.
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
          timeoutSeconds: 15
