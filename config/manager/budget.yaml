apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: understudy-manager
spec:
  maxUnavailable: 1
  # A broken operator must not block a drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: understudy
      app.kubernetes.io/component: manager
