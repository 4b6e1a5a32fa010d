apiVersion: v1
kind: Service
metadata:
  name: understudy-webhook
spec:
  selector:
    app.kubernetes.io/name: understudy
    app.kubernetes.io/component: manager
  ports:
    - name: webhook
      port: 443
      targetPort: 10250
      appProtocol: https
