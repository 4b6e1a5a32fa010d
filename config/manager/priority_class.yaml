apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: understudy
# The highest that is not reserved. Some clusters allow system-cluster-critical only in kube-system.
value: 1000000000
description: Understudy's own pods. While they are down, evictions are not held.
