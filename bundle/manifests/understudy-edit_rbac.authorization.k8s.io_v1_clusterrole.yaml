apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: understudy
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
  name: understudy-edit
rules:
- apiGroups:
  - apps.understudy.sh
  resources:
  - understudies
  verbs:
  - create
  - delete
  - deletecollection
  - patch
  - update
