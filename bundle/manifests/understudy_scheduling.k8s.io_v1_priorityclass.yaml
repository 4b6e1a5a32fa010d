apiVersion: scheduling.k8s.io/v1
description: Understudy's own pods. While they are down, evictions are not held.
kind: PriorityClass
metadata:
  labels:
    app.kubernetes.io/name: understudy
  name: understudy
value: 1000000000
