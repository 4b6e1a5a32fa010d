# The sentinel needs the host's network, which the operator's restricted namespace forbids.
# kube-system allows it on every distribution, and allows system-node-critical too.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: understudy-sentinel
  namespace: kube-system
  labels:
    app.kubernetes.io/name: understudy
    app.kubernetes.io/component: sentinel
spec:
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10%
  selector:
    matchLabels:
      app.kubernetes.io/name: understudy
      app.kubernetes.io/component: sentinel
  template:
    metadata:
      labels:
        app.kubernetes.io/name: understudy
        app.kubernetes.io/component: sentinel
    spec:
      serviceAccountName: understudy-sentinel
      priorityClassName: system-node-critical
      # AWS's tokens do not survive the hop to a pod's network, and GKE hides the notices from it. The sentinel listens on no port.
      hostNetwork: true
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: sentinel
          image: sentinel
          command: [/sentinel]
          env:
            - name: UNDERSTUDY_NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            - name: GOMAXPROCS
              value: "1"
          resources:
            requests:
              cpu: 5m
              memory: 32Mi
            limits:
              memory: 64Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
