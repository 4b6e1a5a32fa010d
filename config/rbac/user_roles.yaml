# These join the built-in view, edit and admin roles. Cluster-scoped kinds are left to cluster administrators.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: understudy-view
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [apps.understudy.sh]
    resources: [handovers, understudies]
    verbs: [get, list, watch]
---
# An Understudy delays evictions and adds pods for a while. Holders of edit can do both already, with budgets and Deployments.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: understudy-edit
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [apps.understudy.sh]
    resources: [understudies]
    verbs: [create, delete, deletecollection, patch, update]
