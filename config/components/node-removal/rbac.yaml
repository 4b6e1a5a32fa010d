apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: understudy-node-removal
  labels:
    app.kubernetes.io/name: understudy
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: understudy-node-removal
  labels:
    app.kubernetes.io/name: understudy
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: understudy-node-removal
subjects:
  - kind: ServiceAccount
    name: understudy-manager
    namespace: understudy-system
