apiVersion: descheduler/v1alpha2
kind: DeschedulerPolicy
# Half of the operator's --max-optional-handovers, which leaves room for moves by hand and by the Vertical Pod Autoscaler.
maxNoOfPodsToEvictTotal: 5
maxNoOfPodsToEvictPerNode: 2
profiles:
  - name: no-downtime
    pluginConfig:
      # Only pods that Understudy protects are moved, and only by handover.
      - name: Understudy
      - name: DefaultEvictor
        args:
          nodeFit: true
      - name: RemoveDuplicates
      - name: RemovePodsViolatingTopologySpreadConstraint
      # Relieves only nodes that are nearly full, so that it seldom undoes an autoscaler's consolidation.
      - name: LowNodeUtilization
        args:
          thresholds: {cpu: 30, memory: 30}
          targetThresholds: {cpu: 85, memory: 85}
    plugins:
      filter:
        enabled: [Understudy]
      balance:
        enabled: [RemoveDuplicates, RemovePodsViolatingTopologySpreadConstraint, LowNodeUtilization]
