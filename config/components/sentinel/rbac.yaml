apiVersion: v1
kind: ServiceAccount
metadata:
  name: understudy-sentinel
  namespace: kube-system
  labels:
    app.kubernetes.io/name: understudy
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: understudy-sentinel
  labels:
    app.kubernetes.io/name: understudy
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: understudy-sentinel
  labels:
    app.kubernetes.io/name: understudy
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: understudy-sentinel
subjects:
  - kind: ServiceAccount
    name: understudy-sentinel
    namespace: kube-system
