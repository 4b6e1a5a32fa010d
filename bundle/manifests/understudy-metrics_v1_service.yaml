apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/component: metrics
    app.kubernetes.io/name: understudy
  name: understudy-metrics
spec:
  ports:
  - appProtocol: https
    name: metrics
    port: 8443
    targetPort: metrics
  selector:
    app.kubernetes.io/component: manager
    app.kubernetes.io/name: understudy
status:
  loadBalancer: {}
