# Protects every one-replica workload in the namespaces labelled environment=production.
apiVersion: apps.understudy.sh/v1alpha1
kind: ClusterUnderstudy
metadata:
  name: single-replicas
spec:
  namespaceSelector:
    matchLabels:
      environment: production
  maxReplicas: 1
