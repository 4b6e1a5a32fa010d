apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: understudy-takeover
  labels:
    app.kubernetes.io/name: understudy
rules:
  - apiGroups: [apps]
    resources: [deployments, replicasets]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: understudy-takeover
  labels:
    app.kubernetes.io/name: understudy
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: understudy-takeover
subjects:
  - kind: ServiceAccount
    name: understudy-manager
    namespace: understudy-system
