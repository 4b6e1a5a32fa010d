apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: understudy-manager
  namespace: understudy-system
  labels:
    app.kubernetes.io/name: understudy
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: understudy
      app.kubernetes.io/component: manager
  policyTypes: [Ingress]
  ingress:
    # No selector can name the API server on every cluster, and a webhook that it cannot reach holds nothing.
    - ports:
        - port: webhook
    - ports:
        - port: metrics
      from:
        - namespaceSelector:
            matchLabels:
              metrics: enabled
