apiVersion: batch/v1
kind: CronJob
metadata:
  name: understudy-failsafe
  namespace: understudy-system
  labels:
    app.kubernetes.io/name: understudy
    app.kubernetes.io/component: failsafe
spec:
  schedule: "*/2 * * * *"
  # A run that is stuck, on a lost node for one, must not stop the next.
  concurrencyPolicy: Replace
  successfulJobsHistoryLimit: 1
  jobTemplate:
    spec:
      backoffLimit: 2
      template:
        metadata:
          labels:
            app.kubernetes.io/name: understudy
            app.kubernetes.io/component: failsafe
        spec:
          serviceAccountName: understudy-failsafe
          priorityClassName: understudy
          restartPolicy: Never
          nodeSelector:
            kubernetes.io/os: linux
          # The operator may be down because every node is cordoned.
          tolerations:
            - key: node.kubernetes.io/unschedulable
              operator: Exists
              effect: NoSchedule
          securityContext:
            runAsNonRoot: true
            seccompProfile:
              type: RuntimeDefault
          containers:
            - name: failsafe
              image: manager
              command: [/manager, failsafe]
              env:
                - name: UNDERSTUDY_NAMESPACE
                  valueFrom:
                    fieldRef:
                      fieldPath: metadata.namespace
              resources:
                requests:
                  cpu: 10m
                  memory: 32Mi
                limits:
                  memory: 256Mi
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities:
                  drop: [ALL]
              terminationMessagePolicy: FallbackToLogsOnError
