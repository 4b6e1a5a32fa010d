apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: understudy-manager
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: understudy-manager
subjects:
  - kind: ServiceAccount
    name: understudy-manager
    namespace: understudy-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: understudy-manager
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: understudy-manager
subjects:
  - kind: ServiceAccount
    name: understudy-manager
    namespace: understudy-system
