# What kwok does to nodes and pods, in place of a kubelet.
# Every patch has the object's resourceVersion, so a stage that has been overtaken does nothing.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: boot}
spec:
  resourceRef: {apiGroup: v1, kind: Node}
  # Once only, so that a test can make a node NotReady.
  selector:
    matchExpressions:
      - {key: .status.phase, operator: NotIn, values: [Running]}
  steps:
    - patch:
        subresource: status
        template: |
          {{ $room := or .status.allocatable (dict "cpu" "1k" "memory" "1Ti" "pods" "1M") }}
          metadata: {resourceVersion: {{ .metadata.resourceVersion | Quote }}}
          status:
            phase: Running
            allocatable: {{ toJson $room }}
            capacity: {{ toJson (or .status.capacity $room) }}
            conditions:
              - {type: Ready, status: "True", reason: KubeletReady, lastHeartbeatTime: {{ Now | Quote }}, lastTransitionTime: {{ Now | Quote }}}
---
# Any write to a pod restarts a stage's delay, so each wait is first fixed as a time, in a condition's message.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: start}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
      - {key: .status.phase, operator: In, values: [Pending]}
  steps:
    - patch:
        subresource: status
        template: |
          {{ $now := Now | Quote }}
          {{ $startUp := dig "annotations" "simulated.test/start-up" "0s" .metadata }}
          {{ $up := eq $startUp "0s" }}
          metadata: {resourceVersion: {{ .metadata.resourceVersion | Quote }}}
          status:
            phase: Running
            startTime: {{ $now }}
            hostIP: {{ NodeIPWith .spec.nodeName | Quote }}
            podIP: {{ PodIPWith .spec.nodeName (or .spec.hostNetwork false) .metadata.uid .metadata.name .metadata.namespace | Quote }}
            conditions:
              - {type: PodScheduled, status: "True", reason: null, message: null}
              - {type: Initialized, status: "True", lastTransitionTime: {{ $now }}}
              - {type: Ready, status: "{{ ternary "True" "False" (and $up (empty .spec.readinessGates)) }}", lastTransitionTime: {{ $now }}}
              - type: ContainersReady
                status: "{{ ternary "True" "False" $up }}"
                lastTransitionTime: {{ $now }}
                {{ if not (or $up (eq $startUp "never")) }}
                reason: StartingUp
                message: {{ now | mustDateModify $startUp | date "2006-01-02T15:04:05.000Z07:00" | Quote }}
                {{ end }}
            containerStatuses:
              {{ range .spec.containers }}
              - {name: {{ .name | Quote }}, image: {{ .image | Quote }}, ready: {{ $up }}, state: {running: {startedAt: {{ $now }}}}}
              {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: finish-starting}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
      - {key: .status.phase, operator: In, values: [Running]}
      - {key: '.status.conditions[] | select(.type == "ContainersReady") | .reason', operator: In, values: [StartingUp]}
  delay:
    durationFrom: {expressionFrom: '.status.conditions[] | select(.type == "ContainersReady") | .message'}
  steps:
    - patch:
        subresource: status
        template: |
          {{ $now := Now | Quote }}
          metadata: {resourceVersion: {{ .metadata.resourceVersion | Quote }}}
          status:
            conditions:
              - {type: ContainersReady, status: "True", reason: null, message: null, lastTransitionTime: {{ $now }}}
              {{ if empty .spec.readinessGates }}
              - {type: Ready, status: "True", lastTransitionTime: {{ $now }}}
              {{ end }}
            containerStatuses:
              {{ range .status.containerStatuses }}
              - {{ set . "ready" true | toJson }}
              {{ end }}
---
# Ready follows the containers and the readiness gates.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: follow-gates}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
      - {key: .status.phase, operator: In, values: [Running]}
      - key: >-
          ([.status.conditions[] | {key: .type, value: (.status == "True")}] | from_entries) as $is
          | (["ContainersReady", .spec.readinessGates[]?.conditionType] | all($is[.])) != $is.Ready
        operator: In
        values: ["true"]
  steps:
    - patch:
        subresource: status
        template: |
          metadata: {resourceVersion: {{ .metadata.resourceVersion | Quote }}}
          status:
            conditions:
              {{ range .status.conditions }}{{ if eq .type "Ready" }}
              - {type: Ready, status: "{{ ternary "False" "True" (eq .status "True") }}", lastTransitionTime: {{ Now | Quote }}}
              {{ end }}{{ end }}
---
# A terminating pod runs on, and stays Ready, for its shutdown time or its grace period, whichever is shorter.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: linger}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: Exists}
      - {key: .status.phase, operator: In, values: [Running]}
      - {key: '.metadata.annotations["simulated.test/shut-down"]', operator: Exists}
      - {key: '.status.conditions[] | select(.type == "simulated.test/Lingering")', operator: DoesNotExist}
  steps:
    - patch:
        subresource: status
        template: |
          {{ $end := now | mustDateModify (index .metadata.annotations "simulated.test/shut-down") }}
          {{ $kill := now | mustDateModify (printf "%vs" .metadata.deletionGracePeriodSeconds) }}
          metadata: {resourceVersion: {{ .metadata.resourceVersion | Quote }}}
          status:
            conditions:
              - type: simulated.test/Lingering
                status: "True"
                message: {{ ternary $kill $end ($end.After $kill) | date "2006-01-02T15:04:05.000Z07:00" | Quote }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: exit}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: Exists}
      - key: >-
          .status.phase == "Pending" or (.status.phase == "Running" and
          (.metadata.annotations["simulated.test/shut-down"] == null or any(.status.conditions[]; .type == "simulated.test/Lingering")))
        operator: In
        values: ["true"]
  delay:
    durationFrom: {expressionFrom: '.status.conditions[]? | select(.type == "simulated.test/Lingering") | .message'}
  steps:
    - patch:
        subresource: status
        template: |
          metadata: {resourceVersion: {{ .metadata.resourceVersion | Quote }}}
          status:
            phase: Succeeded
            conditions:
              - {type: ContainersReady, status: "False", reason: PodCompleted, message: null, lastTransitionTime: {{ Now | Quote }}}
              - {type: Ready, status: "False", reason: PodCompleted, lastTransitionTime: {{ Now | Quote }}}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: remove}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: '.metadata.deletionGracePeriodSeconds > 0', operator: In, values: ["true"]}
      - {key: .status.phase, operator: In, values: [Succeeded, Failed]}
  steps:
    - delete: true
