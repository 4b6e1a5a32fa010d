apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: understudy
    rbac.authorization.k8s.io/aggregate-to-view: "true"
  name: understudy-view
rules:
- apiGroups:
  - apps.understudy.sh
  resources:
  - handovers
  - understudies
  verbs:
  - get
  - list
  - watch
