rule_files: [rules.yaml]
evaluation_interval: 1m
tests:
  - name: the webhook is unreachable from minute 10 to minute 20
    interval: 1m
    input_series:
      - {series: 'understudy_webhook_reachable{pod="a"}', values: 1x9 0x9 1x10}
      - {series: 'understudy_webhook_reachable{pod="b"}', values: 1x9 0x9 1x10}
    alert_rule_test:
      - {alertname: UnderstudyNotProtecting, eval_time: 14m}
      - alertname: UnderstudyNotProtecting
        eval_time: 15m
        exp_alerts: &down
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Understudy holds no evictions
              description: The API server does not reach Understudy's webhook, or no replica is running. A drain now would take protected workloads down.
              runbook: docs/monitoring.md#understudynotprotecting
      - {alertname: UnderstudyNotProtecting, eval_time: 20m}

  - name: one replica's probes fail, while the other's show that evictions are held
    interval: 1m
    input_series:
      - {series: 'understudy_webhook_reachable{pod="a"}', values: 0x20}
      - {series: 'understudy_webhook_reachable{pod="b"}', values: 1x20}
    alert_rule_test:
      - {alertname: UnderstudyNotProtecting, eval_time: 20m}

  - name: every replica is gone from minute 10
    interval: 1m
    input_series:
      - {series: 'understudy_webhook_reachable{pod="a"}', values: 1x9 stale}
    alert_rule_test:
      - {alertname: UnderstudyNotProtecting, eval_time: 14m}
      - {alertname: UnderstudyNotProtecting, eval_time: 15m, exp_alerts: *down}

  - name: the off switch is left on, beside a trial and workloads that cannot move
    interval: 1m
    input_series:
      - {series: 'understudy_webhook_reachable{pod="a"}', values: 1x70}
      - {series: 'understudy_workloads{protected="false", reason="Released"}', values: 3x70}
      - {series: 'understudy_workloads{protected="false", reason="NamespaceOutOfReach"}', values: 0x70}
      - {series: 'understudy_workloads{protected="false", reason="ModeOff"}', values: 40x70}
      - {series: 'understudy_workloads{protected="false", reason="ExclusiveVolume"}', values: 2x70}
    alert_rule_test:
      - {alertname: UnderstudyNotProtecting, eval_time: 59m}
      - alertname: UnderstudyNotProtecting
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning, reason: Released}
            exp_annotations:
              summary: Understudy holds no evictions for some workloads
              description: "Workloads that have been unprotected for an hour with the reason Released: 3."
              runbook: docs/monitoring.md#understudynotprotecting

  - name: a hold runs to the default deadline, and both replicas see it
    interval: 1m
    input_series:
      - {series: 'understudy_oldest_blocked_eviction_seconds{pod="a"}', values: 0+60x10 0x5}
      - {series: 'understudy_oldest_blocked_eviction_seconds{pod="b"}', values: 0+60x10 0x5}
    alert_rule_test:
      - {alertname: UnderstudyHoldingTooLong, eval_time: 6m}
      - alertname: UnderstudyHoldingTooLong
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Understudy is holding up a drain
              description: "An eviction has been held for 7m 0s. See: kubectl get handovers -A"
              runbook: docs/monitoring.md#understudyholdingtoolong
      - {alertname: UnderstudyHoldingTooLong, eval_time: 11m}

  - name: the first hold ever to reach its deadline, and another that the off switch ends
    interval: 1m
    input_series:
      - {series: 'understudy_hold_relaxed_total{reason="DeadlineExceeded"}', values: 0x9 1x30}
      - {series: 'understudy_hold_relaxed_total{reason="Released"}', values: 0x9 1x30}
    alert_rule_test:
      - {alertname: UnderstudyReleasedWithoutStandIn, eval_time: 9m}
      - alertname: UnderstudyReleasedWithoutStandIn
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, reason: DeadlineExceeded}
            exp_annotations:
              summary: Understudy let a pod go with no stand-in
              description: A hold ended with the reason DeadlineExceeded before its move had finished, so a workload may have had an outage.
              runbook: docs/monitoring.md#understudyreleasedwithoutstandin
      - {alertname: UnderstudyReleasedWithoutStandIn, eval_time: 26m}

  - name: a restart resets the counter
    interval: 1m
    input_series:
      - {series: 'understudy_hold_relaxed_total{reason="DeadlineExceeded"}', values: 4x9 0x10}
    alert_rule_test:
      - {alertname: UnderstudyReleasedWithoutStandIn, eval_time: 12m}
