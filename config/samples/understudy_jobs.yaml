# Has drains and autoscalers wait for every Job's pods in the namespace, a CronJob's included, for up to six hours each.
apiVersion: apps.understudy.sh/v1alpha1
kind: Understudy
metadata:
  name: jobs
spec:
  pin:
    selector:
      matchExpressions:
        - key: batch.kubernetes.io/job-name
          operator: Exists
    maxSeconds: 21600
