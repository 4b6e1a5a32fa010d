apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: understudy
  namespace: understudy-system
  labels:
    app.kubernetes.io/name: understudy
spec:
  groups:
    - name: understudy
      rules:
        - alert: UnderstudyNotProtecting
          expr: max(understudy_webhook_reachable) == 0 or absent(understudy_webhook_reachable)
          for: 5m
          labels:
            severity: critical
          annotations:
            summary: Understudy holds no evictions
            description: The API server does not reach Understudy's webhook, or no replica is running. A drain now would take protected workloads down.
            runbook: docs/monitoring.md#understudynotprotecting
        # Each of these two is someone's choice, but easy to make by accident or to forget.
        - alert: UnderstudyNotProtecting
          expr: sum by (reason) (understudy_workloads{protected="false", reason=~"Released|NamespaceOutOfReach"}) > 0
          for: 1h
          labels:
            severity: warning
          annotations:
            summary: Understudy holds no evictions for some workloads
            description: "Workloads that have been unprotected for an hour with the reason {{ $labels.reason }}: {{ $value }}."
            runbook: docs/monitoring.md#understudynotprotecting
        # Half of the default deadline, which leaves time to act.
        - alert: UnderstudyHoldingTooLong
          expr: max(understudy_oldest_blocked_eviction_seconds) > 300
          for: 1m
          labels:
            severity: warning
          annotations:
            summary: Understudy is holding up a drain
            description: "An eviction has been held for {{ $value | humanizeDuration }}. See: kubectl get handovers -A"
            runbook: docs/monitoring.md#understudyholdingtoolong
        # Whoever uses the off switch knows.
        - alert: UnderstudyReleasedWithoutStandIn
          expr: sum by (reason) (increase(understudy_hold_relaxed_total{reason!="Released"}[15m])) > 0
          labels:
            severity: warning
          annotations:
            summary: Understudy let a pod go with no stand-in
            description: A hold ended with the reason {{ $labels.reason }} before its move had finished, so a workload may have had an outage.
            runbook: docs/monitoring.md#understudyreleasedwithoutstandin
