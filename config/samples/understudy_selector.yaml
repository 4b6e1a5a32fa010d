# Protects pods by label. Their stand-ins start at the cordon, and a load balancer gets 15 seconds to take them in.
apiVersion: apps.understudy.sh/v1alpha1
kind: Understudy
metadata:
  name: frontends
spec:
  selector:
    matchLabels:
      tier: frontend
  earlyStart: true
  settleSeconds: 15
  readinessDeadlineSeconds: 300
