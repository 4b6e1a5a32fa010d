# This role ships with the policies because it is they that tie a Handover to the right to evict.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: understudy-move
  labels:
    app.kubernetes.io/name: understudy
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [apps.understudy.sh]
    resources: [handovers]
    verbs: [create, delete, deletecollection, patch, update]
