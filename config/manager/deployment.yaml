apiVersion: apps/v1
kind: Deployment
metadata:
  name: understudy-manager
  labels:
    app.kubernetes.io/component: manager
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: understudy
      app.kubernetes.io/component: manager
  template:
    metadata:
      labels:
        app.kubernetes.io/name: understudy
        app.kubernetes.io/component: manager
    spec:
      serviceAccountName: understudy-manager
      priorityClassName: understudy
      # Our Services' variables would start with UNDERSTUDY_, like the settings.
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      # Preferences only. With a requirement, a replica drained from one of two nodes would have nowhere to go.
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: understudy
              app.kubernetes.io/component: manager
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: topology.kubernetes.io/zone
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: understudy
                    app.kubernetes.io/component: manager
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: manager
          image: manager
          command: [/manager]
          # Settings go here and never in args, which would win over an OLM Subscription's env.
          env:
            - name: UNDERSTUDY_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
            # Nearly all of the heap is the cache, which changes little, so there is no need for room to double it.
            - name: GOGC
              value: "25"
            - name: GOMEMLIMIT
              valueFrom:
                resourceFieldRef:
                  resource: limits.memory
                  divisor: "1"
          ports:
            - name: webhook
              containerPort: 10250
            - name: metrics
              containerPort: 8443
            - name: health
              containerPort: 8081
          readinessProbe:
            httpGet:
              path: /readyz
              port: health
            periodSeconds: 1
            timeoutSeconds: 2
          livenessProbe:
            httpGet:
              path: /healthz
              port: health
            periodSeconds: 10
            timeoutSeconds: 5
          lifecycle:
            # The API server goes on calling a terminating pod for a moment, and a failed call admits the eviction.
            preStop:
              sleep:
                seconds: 5
          resources:
            requests:
              cpu: 100m
              memory: 320Mi
            limits:
              memory: 2Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
