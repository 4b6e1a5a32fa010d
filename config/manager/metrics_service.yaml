apiVersion: v1
kind: Service
metadata:
  name: understudy-metrics
  labels:
    app.kubernetes.io/component: metrics
spec:
  selector:
    app.kubernetes.io/name: understudy
    app.kubernetes.io/component: manager
  ports:
    - name: metrics
      port: 8443
      targetPort: metrics
      appProtocol: https
