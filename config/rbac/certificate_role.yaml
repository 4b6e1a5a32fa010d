# What the operator needs to issue its own certificate. Installations that get one elsewhere delete all of this.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: understudy-certificate
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [understudy-webhook-cert]
    verbs: [create, get, list, patch, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: understudy-certificate
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: understudy-certificate
subjects:
  - kind: ServiceAccount
    name: understudy-manager
    namespace: understudy-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: understudy-certificate
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [understudy-eviction-hold]
    verbs: [get, list, patch, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: understudy-certificate
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: understudy-certificate
subjects:
  - kind: ServiceAccount
    name: understudy-manager
    namespace: understudy-system
