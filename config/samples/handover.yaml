# Moves one pod to another node without downtime. It takes the right to evict that pod.
apiVersion: apps.understudy.sh/v1alpha1
kind: Handover
metadata:
  name: move-web
spec:
  podName: web-6d4b75cb6d-x7k2p
