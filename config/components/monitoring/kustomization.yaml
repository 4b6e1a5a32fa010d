# Scraping and alerts for the Prometheus Operator, and a dashboard for Grafana's sidecar. See docs/monitoring.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - scraper.yaml
  - service_monitor.yaml
  - alerts.yaml
configMapGenerator:
  - name: understudy-dashboard
    namespace: understudy-system
    files:
      - understudy.json=dashboard.json
    options:
      disableNameSuffixHash: true
      labels:
        app.kubernetes.io/name: understudy
        grafana_dashboard: "1"
