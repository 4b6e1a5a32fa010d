# An identity that can only read metrics. Their certificate is self-signed, so Prometheus's own token is better not sent there.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: understudy-scraper
  namespace: understudy-system
  labels:
    app.kubernetes.io/name: understudy
automountServiceAccountToken: false
---
apiVersion: v1
kind: Secret
metadata:
  name: understudy-scraper
  namespace: understudy-system
  labels:
    app.kubernetes.io/name: understudy
  annotations:
    kubernetes.io/service-account.name: understudy-scraper
type: kubernetes.io/service-account-token
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: understudy-scraper
  labels:
    app.kubernetes.io/name: understudy
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: understudy-metrics-reader
subjects:
  - kind: ServiceAccount
    name: understudy-scraper
    namespace: understudy-system
