apiVersion: v1
kind: ServiceAccount
metadata:
  name: understudy-failsafe
  namespace: understudy-system
  labels:
    app.kubernetes.io/name: understudy
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: understudy-failsafe
  namespace: understudy-system
  labels:
    app.kubernetes.io/name: understudy
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [understudy-leader]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: understudy-failsafe
  namespace: understudy-system
  labels:
    app.kubernetes.io/name: understudy
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: understudy-failsafe
subjects:
  - kind: ServiceAccount
    name: understudy-failsafe
    namespace: understudy-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: understudy-failsafe
  labels:
    app.kubernetes.io/name: understudy
rules:
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: understudy-failsafe
  labels:
    app.kubernetes.io/name: understudy
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: understudy-failsafe
subjects:
  - kind: ServiceAccount
    name: understudy-failsafe
    namespace: understudy-system
