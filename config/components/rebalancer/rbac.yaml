apiVersion: v1
kind: ServiceAccount
metadata:
  name: understudy-rebalancer
  namespace: understudy-system
  labels:
    app.kubernetes.io/name: understudy
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: understudy-rebalancer
  labels:
    app.kubernetes.io/name: understudy
rules:
  - apiGroups: [""]
    resources: [namespaces, nodes, persistentvolumeclaims, pods]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  - apiGroups: [apps.understudy.sh]
    resources: [handovers]
    verbs: [list]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
  - apiGroups: [metrics.k8s.io]
    resources: [nodes, pods]
    verbs: [get, list]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: understudy-rebalancer
  labels:
    app.kubernetes.io/name: understudy
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: understudy-rebalancer
subjects:
  - kind: ServiceAccount
    name: understudy-rebalancer
    namespace: understudy-system
