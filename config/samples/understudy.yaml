# Protects one Deployment.
apiVersion: apps.understudy.sh/v1alpha1
kind: Understudy
metadata:
  name: web
spec:
  targetRef:
    kind: Deployment
    name: web
