apiVersion: apps/v1
kind: Deployment
metadata:
  name: understudy-manager
  namespace: understudy-system
spec:
  # OLM removes the former version as soon as this one is available. By then every proxy has to know the new pods.
  minReadySeconds: 5
  strategy:
    rollingUpdate:
      # With 0, draining either replica would make the Deployment unavailable, and OLM would report a failure and reinstall.
      maxUnavailable: 1
  template:
    spec:
      containers:
        - name: manager
          env:
            # OLM mounts its certificate here.
            - name: UNDERSTUDY_CERT_DIR
              value: /tmp/k8s-webhook-server/serving-certs
