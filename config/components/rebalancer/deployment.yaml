apiVersion: apps/v1
kind: Deployment
metadata:
  name: understudy-rebalancer
  namespace: understudy-system
  labels:
    app.kubernetes.io/name: understudy
    app.kubernetes.io/component: rebalancer
  annotations:
    understudy.sh/enabled: "false"
spec:
  # Never two at once, and so no leader election. Moves finish without it.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: understudy
      app.kubernetes.io/component: rebalancer
  template:
    metadata:
      labels:
        app.kubernetes.io/name: understudy
        app.kubernetes.io/component: rebalancer
    spec:
      serviceAccountName: understudy-rebalancer
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: rebalancer
          image: rebalancer
          command: [/rebalancer]
          args:
            - --policy-config-file=/policy/policy.yaml
            - --descheduling-interval=5m
            - --v=1
          env:
            - name: GOMEMLIMIT
              valueFrom:
                resourceFieldRef:
                  resource: limits.memory
                  divisor: "1"
          ports:
            - name: metrics
              containerPort: 10258
          livenessProbe:
            httpGet:
              path: /healthz
              port: metrics
              scheme: HTTPS
            initialDelaySeconds: 10
            timeoutSeconds: 5
          resources:
            requests:
              cpu: 50m
              memory: 128Mi
            limits:
              memory: 1Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - name: policy
              mountPath: /policy
              readOnly: true
      volumes:
        - name: policy
          configMap:
            name: understudy-rebalancer
