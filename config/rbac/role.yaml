---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: manager
rules:
- apiGroups: [""]
  resources: [namespaces, nodes]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [pods]
  verbs: [create, delete, get, list, patch, watch]
- apiGroups: [""]
  resources: [pods/eviction]
  verbs: [create]
- apiGroups: [apps]
  resources: [deployments, replicasets]
  verbs: [get, list, watch]
- apiGroups: [apps.understudy.sh]
  resources: [clusterunderstudies, understudies]
  verbs: [get, list, watch]
- apiGroups: [apps.understudy.sh]
  resources: [handovers]
  verbs: [create, delete, get, list, patch, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: manager
  namespace: understudy-system
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create, get, update]
