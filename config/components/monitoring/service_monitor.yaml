apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: understudy
  namespace: understudy-system
  labels:
    app.kubernetes.io/name: understudy
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: understudy
      app.kubernetes.io/component: metrics
  jobLabel: app.kubernetes.io/name
  endpoints:
    - port: metrics
      scheme: https
      interval: 30s
      authorization:
        credentials:
          name: understudy-scraper
          key: token
      tlsConfig:
        insecureSkipVerify: true
