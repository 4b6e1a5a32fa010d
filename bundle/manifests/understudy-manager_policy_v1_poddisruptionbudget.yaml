apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    app.kubernetes.io/name: understudy
  name: understudy-manager
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/component: manager
      app.kubernetes.io/name: understudy
  unhealthyPodEvictionPolicy: AlwaysAllow
