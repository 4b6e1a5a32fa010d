apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  annotations:
    alm-examples: |-
      [
        {
          "apiVersion": "apps.understudy.sh/v1alpha1",
          "kind": "Understudy",
          "metadata": {
            "name": "web"
          },
          "spec": {
            "targetRef": {
              "kind": "Deployment",
              "name": "web"
            }
          }
        },
        {
          "apiVersion": "apps.understudy.sh/v1alpha1",
          "kind": "Understudy",
          "metadata": {
            "name": "frontends"
          },
          "spec": {
            "earlyStart": true,
            "readinessDeadlineSeconds": 300,
            "selector": {
              "matchLabels": {
                "tier": "frontend"
              }
            },
            "settleSeconds": 15
          }
        },
        {
          "apiVersion": "apps.understudy.sh/v1alpha1",
          "kind": "Understudy",
          "metadata": {
            "name": "games-in-progress"
          },
          "spec": {
            "pin": {
              "maxSeconds": 7200,
              "selector": {
                "matchLabels": {
                  "agones.dev/role": "gameserver",
                  "example.com/in-game": "true"
                }
              }
            }
          }
        },
        {
          "apiVersion": "apps.understudy.sh/v1alpha1",
          "kind": "Understudy",
          "metadata": {
            "name": "jobs"
          },
          "spec": {
            "pin": {
              "maxSeconds": 21600,
              "selector": {
                "matchExpressions": [
                  {
                    "key": "batch.kubernetes.io/job-name",
                    "operator": "Exists"
                  }
                ]
              }
            }
          }
        },
        {
          "apiVersion": "apps.understudy.sh/v1alpha1",
          "kind": "ClusterUnderstudy",
          "metadata": {
            "name": "single-replicas"
          },
          "spec": {
            "maxReplicas": 1,
            "namespaceSelector": {
              "matchLabels": {
                "environment": "production"
              }
            }
          }
        },
        {
          "apiVersion": "apps.understudy.sh/v1alpha1",
          "kind": "Handover",
          "metadata": {
            "name": "move-web"
          },
          "spec": {
            "podName": "web-6d4b75cb6d-x7k2p"
          }
        },
        {
          "apiVersion": "apps.understudy.sh/v1alpha1",
          "kind": "NodeRotation",
          "metadata": {
            "name": "preemptible"
          },
          "spec": {
            "allowedHours": [
              "12:00 - 17:00"
            ],
            "lifetime": "24h",
            "minInterval": "2h",
            "nodeSelector": {
              "matchLabels": {
                "cloud.google.com/gke-preemptible": "true"
              }
            },
            "removal": "DeleteGCEInstance",
            "suspend": true,
            "timeZone": "Europe/Berlin"
          }
        }
      ]
    capabilities: Seamless Upgrades
    categories: Application Runtime
    containerImage: registry.example/understudy/manager:v0.4.0
    createdAt: "2027-01-02T00:00:00Z"
    description: Drain, rotate and rebalance nodes with no downtime, even for workloads
      that have a single replica.
    olm.skipRange: '>=0.3.0 <0.4.0'
    operatorframework.io/suggested-namespace: understudy-system
    operators.operatorframework.io/builder: operator-sdk-v1.42.0
    operators.operatorframework.io/project_layout: go.kubebuilder.io/v4
    support: Understudy maintainers
  labels:
    operatorframework.io/arch.amd64: supported
    operatorframework.io/arch.arm64: supported
    operatorframework.io/os.linux: supported
  name: understudy.v0.4.0
spec:
  apiservicedefinitions: {}
  cleanup:
    enabled: false
  customresourcedefinitions:
    owned:
    - description: ClusterUnderstudy protects pods across namespaces, wherever no
        Understudy covers them.
      displayName: Cluster Understudy
      kind: ClusterUnderstudy
      name: clusterunderstudies.apps.understudy.sh
      resources:
      - kind: Event
        name: ""
        version: events.k8s.io/v1
      specDescriptors:
      - description: AllowOverlap hands pods over although their Deployment's strategy
          is Recreate or has maxSurge 0.
        displayName: Allow Overlap
        path: allowOverlap
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - description: EarlyStart starts the stand-in at a cordon or drain taint, before
          any eviction.
        displayName: Early Start
        path: earlyStart
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - description: 'HostageMode says which evictions are held: always; voluntary-only,
          which holds none on a node with a deadline; or "off" (quoted, in YAML),
          which holds and pins nothing and counts what would have been held.'
        displayName: Hostage Mode
        path: hostageMode
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:select:always
        - urn:alm:descriptor:com.tectonic.ui:select:voluntary-only
        - urn:alm:descriptor:com.tectonic.ui:select:off
      - description: MaxReplicas protects only workloads with at most this many replicas.
          It does not limit pins.
        displayName: Max Replicas
        path: maxReplicas
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:number
      - description: MinSurgeTimeSeconds is your estimate of a pod's start-up. On
          a node that ends sooner than this, pods are evicted at once.
        displayName: Min Surge Time Seconds
        path: minSurgeTimeSeconds
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:number
      - description: NamespaceSelector picks namespaces by label; the default is all
          of them.
        displayName: Namespace Selector
        path: namespaceSelector
      - description: MatchExpressions lists requirements that must all be met.
        displayName: Match Expressions
        path: namespaceSelector.matchExpressions
      - description: Key is the label's key.
        displayName: Key
        path: namespaceSelector.matchExpressions[0].key
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: Operator is In, NotIn, Exists or DoesNotExist.
        displayName: Operator
        path: namespaceSelector.matchExpressions[0].operator
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:select:In
        - urn:alm:descriptor:com.tectonic.ui:select:NotIn
        - urn:alm:descriptor:com.tectonic.ui:select:Exists
        - urn:alm:descriptor:com.tectonic.ui:select:DoesNotExist
      - description: Values are the values for In and NotIn.
        displayName: Values
        path: namespaceSelector.matchExpressions[0].values
      - description: MatchLabels lists labels that must all be present with these
          values.
        displayName: Match Labels
        path: namespaceSelector.matchLabels
      - description: Pin names pods that must not be evicted at all, for a limited
          time.
        displayName: Pin
        path: pin
      - description: MaxSeconds is the longest pin of a pod, from when it first matched.
          The operator's --max-pin caps it.
        displayName: Max Seconds
        path: pin.maxSeconds
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:number
      - description: Selector picks the pods to pin, of any owner, among those that
          this object covers.
        displayName: Selector
        path: pin.selector
      - description: MatchExpressions lists requirements that must all be met.
        displayName: Match Expressions
        path: pin.selector.matchExpressions
      - description: Key is the label's key.
        displayName: Key
        path: pin.selector.matchExpressions[0].key
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: Operator is In, NotIn, Exists or DoesNotExist.
        displayName: Operator
        path: pin.selector.matchExpressions[0].operator
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:select:In
        - urn:alm:descriptor:com.tectonic.ui:select:NotIn
        - urn:alm:descriptor:com.tectonic.ui:select:Exists
        - urn:alm:descriptor:com.tectonic.ui:select:DoesNotExist
      - description: Values are the values for In and NotIn.
        displayName: Values
        path: pin.selector.matchExpressions[0].values
      - description: MatchLabels lists labels that must all be present with these
          values.
        displayName: Match Labels
        path: pin.selector.matchLabels
      - description: ReadinessDeadlineSeconds is the longest hold of a pod, from its
          first held eviction. The operator's --max-hold caps it.
        displayName: Readiness Deadline Seconds
        path: readinessDeadlineSeconds
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:number
      - description: Selector picks pods by label; the default is all of them.
        displayName: Selector
        path: selector
      - description: MatchExpressions lists requirements that must all be met.
        displayName: Match Expressions
        path: selector.matchExpressions
      - description: Key is the label's key.
        displayName: Key
        path: selector.matchExpressions[0].key
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: Operator is In, NotIn, Exists or DoesNotExist.
        displayName: Operator
        path: selector.matchExpressions[0].operator
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:select:In
        - urn:alm:descriptor:com.tectonic.ui:select:NotIn
        - urn:alm:descriptor:com.tectonic.ui:select:Exists
        - urn:alm:descriptor:com.tectonic.ui:select:DoesNotExist
      - description: Values are the values for In and NotIn.
        displayName: Values
        path: selector.matchExpressions[0].values
      - description: MatchLabels lists labels that must all be present with these
          values.
        displayName: Match Labels
        path: selector.matchLabels
      - description: SettleSeconds is an extra wait once the stand-in is ready, for
          proxies and load balancers to catch up.
        displayName: Settle Seconds
        path: settleSeconds
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:number
      - description: SurgeReplicas is how many stand-ins one workload may have at
          a time; 0 is no limit. It is ignored on a node with a deadline.
        displayName: Surge Replicas
        path: surgeReplicas
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:number
      statusDescriptors:
      - description: BlockedSince is when the oldest eviction that is still held was
          first held.
        displayName: Blocked Since
        path: blockedSince
        x-descriptors:
        - urn:alm:descriptor:text
      - description: Conditions are Protected (the one to wait for), TargetSupported
          and Unobstructed.
        displayName: Conditions
        path: conditions
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
      - description: LastReleaseTime is when an original was last let go.
        displayName: Last Release Time
        path: lastReleaseTime
        x-descriptors:
        - urn:alm:descriptor:text
      - description: LastSurgeTime is when a stand-in was last started.
        displayName: Last Surge Time
        path: lastSurgeTime
        x-descriptors:
        - urn:alm:descriptor:text
      - description: 'Mechanism is who refuses evictions now: hold (the webhook) or
          budget (a PodDisruptionBudget).'
        displayName: Mechanism
        path: mechanism
        x-descriptors:
        - urn:alm:descriptor:text
      - description: Mode is the hostageMode in force.
        displayName: Mode
        path: mode
        x-descriptors:
        - urn:alm:descriptor:text
      - description: ObservedGeneration is the generation that this status describes.
        displayName: Observed Generation
        path: observedGeneration
        x-descriptors:
        - urn:alm:descriptor:text
      - description: Phase is Idle, Surging, Releasing, Relaxed or Unsupported.
        displayName: Phase
        path: phase
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.phase
      - description: Workloads is how many workloads this object's settings apply
          to.
        displayName: Workloads
        path: workloads
        x-descriptors:
        - urn:alm:descriptor:text
      version: v1alpha1
    - description: 'Handover is one pod''s move: a stand-in starts elsewhere, and
        the original leaves once it is available. Understudy records one for each
        held eviction. Create one with spec.podName alone to move a pod by hand.'
      displayName: Handover
      kind: Handover
      name: handovers.apps.understudy.sh
      resources:
      - kind: Pod
        name: ""
        version: v1
      specDescriptors:
      - description: ManualCordon is true when the node was cordoned and had no drain
          taint. Lifting such a cordon calls the move off.
        displayName: Manual Cordon
        path: manualCordon
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - description: 'PodName is the pod to move: the original.'
        displayName: Pod Name
        path: podName
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: PodUID ties the Handover to one pod of that name.
        displayName: Pod UID
        path: podUID
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: Reason is why, in the requester's words.
        displayName: Reason
        path: reason
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: Replicas is always 0. It gives the Handover a scale, without
          which every percentage or maxUnavailable budget over the stand-in would
          fail.
        displayName: Replicas
        path: replicas
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:number
      - description: RequestedAt starts the clock of the deadline. The default is
          the Handover's creation.
        displayName: Requested At
        path: requestedAt
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: RequestedBy is the user whose eviction was held.
        displayName: Requested By
        path: requestedBy
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: 'Trigger says what asked for the move: Manual, Descheduler, Eviction,
          Drain, EarlyStart or NodeDeadline.'
        displayName: Trigger
        path: trigger
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:select:Manual
        - urn:alm:descriptor:com.tectonic.ui:select:Descheduler
        - urn:alm:descriptor:com.tectonic.ui:select:Eviction
        - urn:alm:descriptor:com.tectonic.ui:select:Drain
        - urn:alm:descriptor:com.tectonic.ui:select:EarlyStart
        - urn:alm:descriptor:com.tectonic.ui:select:NodeDeadline
      statusDescriptors:
      - description: Conditions are Completed and Progressing.
        displayName: Conditions
        path: conditions
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
      - description: Deadline is when the hold ends.
        displayName: Deadline
        path: deadline
        x-descriptors:
        - urn:alm:descriptor:text
      - description: EndedAt is when the move ended.
        displayName: Ended At
        path: endedAt
        x-descriptors:
        - urn:alm:descriptor:text
      - description: Message is the same in full, in the scheduler's or the quota's
          own words where they have any.
        displayName: Message
        path: message
        x-descriptors:
        - urn:alm:descriptor:text
      - description: NodeName is the original's node.
        displayName: Node Name
        path: nodeName
        x-descriptors:
        - urn:alm:descriptor:text
      - description: ObservedGeneration is the generation that this status describes.
        displayName: Observed Generation
        path: observedGeneration
        x-descriptors:
        - urn:alm:descriptor:text
      - description: Phase is Pending, Starting, Available or Finishing, and in the
          end Completed, Relaxed or CalledOff.
        displayName: Phase
        path: phase
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.phase
      - description: Reason is what the move waits for, or why it ended, in one word.
        displayName: Reason
        path: reason
        x-descriptors:
        - urn:alm:descriptor:text
      - description: Replicas is always 0; see spec.replicas.
        displayName: Replicas
        path: replicas
        x-descriptors:
        - urn:alm:descriptor:text
      - description: Since is when the move entered its present phase and reason.
        displayName: Since
        path: since
        x-descriptors:
        - urn:alm:descriptor:text
      - description: StandIn describes the latest stand-in.
        displayName: Stand In
        path: standIn
      - description: Attempt counts the stand-ins before this one. It is part of the
          name, so that a retry cannot make two.
        displayName: Attempt
        path: standIn.attempt
        x-descriptors:
        - urn:alm:descriptor:text
      - description: CreatedAt is when the latest stand-in was created.
        displayName: Created At
        path: standIn.createdAt
        x-descriptors:
        - urn:alm:descriptor:text
      - description: Name is the stand-in's name, once it has been created.
        displayName: Name
        path: standIn.name
        x-descriptors:
        - urn:alm:descriptor:text
      - description: ReadySince is when the stand-in last became Ready, more exactly
          than the pod's own condition says.
        displayName: Ready Since
        path: standIn.readySince
        x-descriptors:
        - urn:alm:descriptor:text
      version: v1alpha1
    - description: NodeRotation retires short-lived nodes one at a time, at chosen
        hours, before the cloud takes them.
      displayName: Node Rotation
      kind: NodeRotation
      name: noderotations.apps.understudy.sh
      resources:
      - kind: Node
        name: ""
        version: v1
      specDescriptors:
      - description: AllowedHours are the times of day at which nodes may be retired.
          Leave it out to allow the whole day.
        displayName: Allowed Hours
        path: allowedHours
      - description: DrainTimeout is the time that the plan sets aside for a drain.
          After it the node is removed although a budget still refuses an eviction,
          but never under a pod that is pinned, held or in its grace period.
        displayName: Drain Timeout
        path: drainTimeout
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: ForbiddenHours are taken out of the allowed hours.
        displayName: Forbidden Hours
        path: forbiddenHours
      - description: Lifetime is the age at which the cloud takes a node, such as
          24h.
        displayName: Lifetime
        path: lifetime
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: MinAge is the age below which no node is retired. The default
          is half of the lifetime, or the age by which half of the allowed hours in
          the node's life have passed, if that comes sooner.
        displayName: Min Age
        path: minAge
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: MinInterval is the least time between the beginnings of two retirements.
        displayName: Min Interval
        path: minInterval
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: NodeSelector picks the nodes by label; {} is all of them. A node
          that several NodeRotations select belongs to the first by name.
        displayName: Node Selector
        path: nodeSelector
      - description: MatchExpressions lists requirements that must all be met.
        displayName: Match Expressions
        path: nodeSelector.matchExpressions
      - description: Key is the label's key.
        displayName: Key
        path: nodeSelector.matchExpressions[0].key
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: Operator is In, NotIn, Exists or DoesNotExist.
        displayName: Operator
        path: nodeSelector.matchExpressions[0].operator
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:select:In
        - urn:alm:descriptor:com.tectonic.ui:select:NotIn
        - urn:alm:descriptor:com.tectonic.ui:select:Exists
        - urn:alm:descriptor:com.tectonic.ui:select:DoesNotExist
      - description: Values are the values for In and NotIn.
        displayName: Values
        path: nodeSelector.matchExpressions[0].values
      - description: MatchLabels lists labels that must all be present with these
          values.
        displayName: Match Labels
        path: nodeSelector.matchLabels
      - description: 'Removal is what follows the drain: None leaves the node cordoned,
          DeleteNode deletes the Node object, and DeleteGCEInstance deletes its Compute
          Engine instance as well. The last two need the node-removal component.'
        displayName: Removal
        path: removal
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:select:None
        - urn:alm:descriptor:com.tectonic.ui:select:DeleteNode
        - urn:alm:descriptor:com.tectonic.ui:select:DeleteGCEInstance
      - description: Suspend retires no node, and calls off a drain in progress. The
          plan is still made.
        displayName: Suspend
        path: suspend
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - description: TimeZone is the IANA time zone of the hours, such as Europe/Berlin.
        displayName: Time Zone
        path: timeZone
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      statusDescriptors:
      - description: AwaitingReplacement is the last retirement, until its capacity
          has come back.
        displayName: Awaiting Replacement
        path: awaitingReplacement
      - description: Capacity is how many of the rotation's nodes were Ready and schedulable
          then.
        displayName: Capacity
        path: awaitingReplacement.capacity
        x-descriptors:
        - urn:alm:descriptor:text
      - description: Ended is when it ended, if it has.
        displayName: Ended
        path: awaitingReplacement.ended
        x-descriptors:
        - urn:alm:descriptor:text
      - description: FailedOperations counts those that have failed.
        displayName: Failed Operations
        path: awaitingReplacement.failedOperations
        x-descriptors:
        - urn:alm:descriptor:text
      - description: Node is the node's name.
        displayName: Node
        path: awaitingReplacement.node
        x-descriptors:
        - urn:alm:descriptor:text
      - description: Operation is the Compute Engine operation that is deleting the
          node's instance.
        displayName: Operation
        path: awaitingReplacement.operation
        x-descriptors:
        - urn:alm:descriptor:text
      - description: Since is when the retirement began.
        displayName: Since
        path: awaitingReplacement.since
        x-descriptors:
        - urn:alm:descriptor:text
      - description: Stranded names the pods that were still on the node as its removal
          began.
        displayName: Stranded
        path: awaitingReplacement.stranded
        x-descriptors:
        - urn:alm:descriptor:text
      - description: UID tells the node from a replacement with the same name.
        displayName: Uid
        path: awaitingReplacement.uid
        x-descriptors:
        - urn:alm:descriptor:text
      - description: Conditions are Planned and Rotating.
        displayName: Conditions
        path: conditions
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
      - description: LastRetirementTime is when the last retirement began.
        displayName: Last Retirement Time
        path: lastRetirementTime
        x-descriptors:
        - urn:alm:descriptor:text
      - description: Nodes is how many nodes belong to this rotation.
        displayName: Nodes
        path: nodes
        x-descriptors:
        - urn:alm:descriptor:text
      - description: ObservedGeneration is the generation that this status describes.
        displayName: Observed Generation
        path: observedGeneration
        x-descriptors:
        - urn:alm:descriptor:text
      - description: Plan lists the next 1,000 retirements, soonest first.
        displayName: Plan
        path: plan
      - description: Expires is when its lifetime ends. It is before the time if the
          node is overdue.
        displayName: Expires
        path: plan[0].expires
        x-descriptors:
        - urn:alm:descriptor:text
      - description: Node is the node's name.
        displayName: Node
        path: plan[0].node
        x-descriptors:
        - urn:alm:descriptor:text
      - description: Time is when its retirement begins.
        displayName: Time
        path: plan[0].time
        x-descriptors:
        - urn:alm:descriptor:text
      - description: Retiring is the retirement in progress.
        displayName: Retiring
        path: retiring
      - description: Capacity is how many of the rotation's nodes were Ready and schedulable
          then.
        displayName: Capacity
        path: retiring.capacity
        x-descriptors:
        - urn:alm:descriptor:text
      - description: Ended is when it ended, if it has.
        displayName: Ended
        path: retiring.ended
        x-descriptors:
        - urn:alm:descriptor:text
      - description: FailedOperations counts those that have failed.
        displayName: Failed Operations
        path: retiring.failedOperations
        x-descriptors:
        - urn:alm:descriptor:text
      - description: Node is the node's name.
        displayName: Node
        path: retiring.node
        x-descriptors:
        - urn:alm:descriptor:text
      - description: Operation is the Compute Engine operation that is deleting the
          node's instance.
        displayName: Operation
        path: retiring.operation
        x-descriptors:
        - urn:alm:descriptor:text
      - description: Since is when the retirement began.
        displayName: Since
        path: retiring.since
        x-descriptors:
        - urn:alm:descriptor:text
      - description: Stranded names the pods that were still on the node as its removal
          began.
        displayName: Stranded
        path: retiring.stranded
        x-descriptors:
        - urn:alm:descriptor:text
      - description: UID tells the node from a replacement with the same name.
        displayName: Uid
        path: retiring.uid
        x-descriptors:
        - urn:alm:descriptor:text
      - description: RuleHash identifies the settings that the nodes' times were chosen
          under. When it changes they are chosen anew.
        displayName: Rule Hash
        path: ruleHash
        x-descriptors:
        - urn:alm:descriptor:text
      - description: Unplanned lists the first 1,000 nodes that do not fit, and why.
        displayName: Unplanned
        path: unplanned
      - description: Expires is when its lifetime ends.
        displayName: Expires
        path: unplanned[0].expires
        x-descriptors:
        - urn:alm:descriptor:text
      - description: Message says the same for people, with what would help.
        displayName: Message
        path: unplanned[0].message
        x-descriptors:
        - urn:alm:descriptor:text
      - description: Node is the node's name.
        displayName: Node
        path: unplanned[0].node
        x-descriptors:
        - urn:alm:descriptor:text
      - description: Reason is NoAllowedHours or NoRoom.
        displayName: Reason
        path: unplanned[0].reason
        x-descriptors:
        - urn:alm:descriptor:text
      version: v1alpha1
    - description: 'Understudy protects pods in its namespace: their eviction is held
        until a stand-in is available on another node.'
      displayName: Understudy
      kind: Understudy
      name: understudies.apps.understudy.sh
      resources:
      - kind: PodDisruptionBudget
        name: ""
        version: policy/v1
      - kind: Event
        name: ""
        version: events.k8s.io/v1
      specDescriptors:
      - description: AllowOverlap hands pods over although their Deployment's strategy
          is Recreate or has maxSurge 0.
        displayName: Allow Overlap
        path: allowOverlap
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - description: EarlyStart starts the stand-in at a cordon or drain taint, before
          any eviction.
        displayName: Early Start
        path: earlyStart
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
      - description: 'HostageMode says which evictions are held: always; voluntary-only,
          which holds none on a node with a deadline; or "off" (quoted, in YAML),
          which holds and pins nothing and counts what would have been held.'
        displayName: Hostage Mode
        path: hostageMode
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:select:always
        - urn:alm:descriptor:com.tectonic.ui:select:voluntary-only
        - urn:alm:descriptor:com.tectonic.ui:select:off
      - description: MinSurgeTimeSeconds is your estimate of a pod's start-up. On
          a node that ends sooner than this, pods are evicted at once.
        displayName: Min Surge Time Seconds
        path: minSurgeTimeSeconds
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:number
      - description: Pin names pods that must not be evicted at all, for a limited
          time.
        displayName: Pin
        path: pin
      - description: MaxSeconds is the longest pin of a pod, from when it first matched.
          The operator's --max-pin caps it.
        displayName: Max Seconds
        path: pin.maxSeconds
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:number
      - description: Selector picks the pods to pin, of any owner, among those that
          this object covers.
        displayName: Selector
        path: pin.selector
      - description: MatchExpressions lists requirements that must all be met.
        displayName: Match Expressions
        path: pin.selector.matchExpressions
      - description: Key is the label's key.
        displayName: Key
        path: pin.selector.matchExpressions[0].key
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: Operator is In, NotIn, Exists or DoesNotExist.
        displayName: Operator
        path: pin.selector.matchExpressions[0].operator
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:select:In
        - urn:alm:descriptor:com.tectonic.ui:select:NotIn
        - urn:alm:descriptor:com.tectonic.ui:select:Exists
        - urn:alm:descriptor:com.tectonic.ui:select:DoesNotExist
      - description: Values are the values for In and NotIn.
        displayName: Values
        path: pin.selector.matchExpressions[0].values
      - description: MatchLabels lists labels that must all be present with these
          values.
        displayName: Match Labels
        path: pin.selector.matchLabels
      - description: ReadinessDeadlineSeconds is the longest hold of a pod, from its
          first held eviction. The operator's --max-hold caps it.
        displayName: Readiness Deadline Seconds
        path: readinessDeadlineSeconds
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:number
      - description: Selector picks pods by label, instead of targetRef; {} is the
          whole namespace. With neither, the object only pins.
        displayName: Selector
        path: selector
      - description: MatchExpressions lists requirements that must all be met.
        displayName: Match Expressions
        path: selector.matchExpressions
      - description: Key is the label's key.
        displayName: Key
        path: selector.matchExpressions[0].key
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: Operator is In, NotIn, Exists or DoesNotExist.
        displayName: Operator
        path: selector.matchExpressions[0].operator
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:select:In
        - urn:alm:descriptor:com.tectonic.ui:select:NotIn
        - urn:alm:descriptor:com.tectonic.ui:select:Exists
        - urn:alm:descriptor:com.tectonic.ui:select:DoesNotExist
      - description: Values are the values for In and NotIn.
        displayName: Values
        path: selector.matchExpressions[0].values
      - description: MatchLabels lists labels that must all be present with these
          values.
        displayName: Match Labels
        path: selector.matchLabels
      - description: SettleSeconds is an extra wait once the stand-in is ready, for
          proxies and load balancers to catch up.
        displayName: Settle Seconds
        path: settleSeconds
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:number
      - description: SurgeReplicas is how many stand-ins one workload may have at
          a time; 0 is no limit. It is ignored on a node with a deadline.
        displayName: Surge Replicas
        path: surgeReplicas
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:number
      - description: TargetRef names one workload. Its pods are matched through their
          owners, never by labels.
        displayName: Target Ref
        path: targetRef
      - description: Kind is the workload's kind. Pods of a Deployment, Rollout or
          ReplicaSet can be handed over; those of a StatefulSet, DaemonSet or Job
          can only be pinned.
        displayName: Kind
        path: targetRef.kind
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      - description: Name is the workload's name.
        displayName: Name
        path: targetRef.name
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:text
      statusDescriptors:
      - description: BlockedSince is when the oldest eviction that is still held was
          first held.
        displayName: Blocked Since
        path: blockedSince
        x-descriptors:
        - urn:alm:descriptor:text
      - description: Conditions are Protected (the one to wait for), TargetSupported
          and Unobstructed.
        displayName: Conditions
        path: conditions
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.conditions
      - description: LastReleaseTime is when an original was last let go.
        displayName: Last Release Time
        path: lastReleaseTime
        x-descriptors:
        - urn:alm:descriptor:text
      - description: LastSurgeTime is when a stand-in was last started.
        displayName: Last Surge Time
        path: lastSurgeTime
        x-descriptors:
        - urn:alm:descriptor:text
      - description: 'Mechanism is who refuses evictions now: hold (the webhook) or
          budget (a PodDisruptionBudget).'
        displayName: Mechanism
        path: mechanism
        x-descriptors:
        - urn:alm:descriptor:text
      - description: Mode is the hostageMode in force.
        displayName: Mode
        path: mode
        x-descriptors:
        - urn:alm:descriptor:text
      - description: ObservedGeneration is the generation that this status describes.
        displayName: Observed Generation
        path: observedGeneration
        x-descriptors:
        - urn:alm:descriptor:text
      - description: Phase is Idle, Surging, Releasing, Relaxed or Unsupported.
        displayName: Phase
        path: phase
        x-descriptors:
        - urn:alm:descriptor:io.kubernetes.phase
      - description: Workloads is how many workloads this object's settings apply
          to.
        displayName: Workloads
        path: workloads
        x-descriptors:
        - urn:alm:descriptor:text
      version: v1alpha1
  description: |
    A drain takes a single-replica workload down until its new pod is ready, and a PodDisruptionBudget only trades that
    for a drain that never ends. Understudy holds the eviction with a 429, starts a **stand-in** pod on another node, and
    lets the original go once the stand-in is available. The ReplicaSet then adopts the stand-in.

    It does not change `replicas` or restart the workload, so autoscalers and GitOps tools have nothing to undo. It serves
    any pod of a ReplicaSet: Deployments, Argo Rollouts and bare ReplicaSets.

    ## Protect a workload

    ```yaml
    apiVersion: apps.understudy.sh/v1alpha1
    kind: Understudy
    metadata:
      name: web
    spec:
      targetRef:
        name: web
    ```

    `kubectl wait understudy web --for=condition=Protected` returns once an eviction would be held. During a drain,
    `kubectl get handovers -A` shows what each move waits for. A **ClusterUnderstudy** sets a default for many namespaces,
    and a **NodeRotation** retires short-lived nodes at hours that you choose.

    ## What it costs a drain

    - A hold ends after `readinessDeadlineSeconds`, 10 minutes by default.
    - The annotation `understudy.sh/release: "true"` on a pod, node or namespace ends its holds at once.
    - While the operator is down, evictions pass.
    - The original and its stand-in run side by side for a moment, so the cluster needs room for one more pod.

    ## Before you install

    Install it for all namespaces, in the namespace `understudy-system`. The operator creates pods in every namespace,
    so guard its own as you guard `kube-system`. A bundle cannot carry the admission policies that confine the operator;
    apply `config/components/admission-policies` from the source.

    Settings are environment variables in the Subscription's `spec.config.env`. `UNDERSTUDY_MECHANISM=budget` has
    PodDisruptionBudgets refuse evictions, as in v0.3. Budgets outlive a dead operator, so apply
    `config/components/failsafe` with it.

    ## Upgrading from v0.3

    Existing Understudy objects stay valid. Each of v0.3's budgets is removed only after the webhook is known to hold
    evictions in its place.
  displayName: Understudy
  icon:
  - base64data: PHN2ZyB4bWxucz0iaHR0cDovL3d3dy53My5vcmcvMjAwMC9zdmciIHdpZHRoPSI0MCIgaGVpZ2h0PSI0MCIgdmlld0JveD0iMCAwIDQwIDQwIj4KICA8cmVjdCB3aWR0aD0iNDAiIGhlaWdodD0iNDAiIHJ4PSI4IiBmaWxsPSIjMjMyNjRkIi8+CiAgPHBhdGggZD0iTTIyIDBoOGw4IDM0SDE0eiIgZmlsbD0iI2ZmZDE2NiIgb3BhY2l0eT0iLjMiLz4KICA8ZyBmaWxsPSJub25lIiBzdHJva2U9IiNhOWIwZTAiIHN0cm9rZS13aWR0aD0iMS41Ij4KICAgIDxjaXJjbGUgY3g9IjExIiBjeT0iMTkiIHI9IjMiLz4KICAgIDxwYXRoIGQ9Ik01LjUgMzIuMjV2LTJhNS41IDUuNSAwIDAgMSAxMSAwdjJ6Ii8+CiAgPC9nPgogIDxnIGZpbGw9IiNmZmQxNjYiPgogICAgPGNpcmNsZSBjeD0iMjYiIGN5PSIxNiIgcj0iNC41Ii8+CiAgICA8cGF0aCBkPSJNMTguNSAzM3YtM2E3LjUgNy41IDAgMCAxIDE1IDB2M3oiLz4KICA8L2c+Cjwvc3ZnPgo=
    mediatype: image/svg+xml
  install:
    spec:
      clusterPermissions:
      - rules:
        - apiGroups:
          - ""
          resources:
          - namespaces
          - persistentvolumeclaims
          verbs:
          - list
          - watch
        - apiGroups:
          - ""
          resources:
          - nodes
          verbs:
          - get
          - list
          - patch
          - watch
        - apiGroups:
          - ""
          resources:
          - pods
          verbs:
          - create
          - delete
          - get
          - list
          - patch
          - watch
        - apiGroups:
          - ""
          resources:
          - pods/eviction
          verbs:
          - create
        - apiGroups:
          - admissionregistration.k8s.io
          resources:
          - validatingwebhookconfigurations
          verbs:
          - list
          - watch
        - apiGroups:
          - apps
          resources:
          - daemonsets
          verbs:
          - get
        - apiGroups:
          - apps
          resources:
          - deployments
          - replicasets
          verbs:
          - get
          - list
          - watch
        - apiGroups:
          - apps.understudy.sh
          resources:
          - clusterunderstudies
          - noderotations
          - understudies
          verbs:
          - list
          - watch
        - apiGroups:
          - apps.understudy.sh
          resources:
          - clusterunderstudies/status
          - handovers/status
          - noderotations/status
          - understudies/status
          verbs:
          - update
        - apiGroups:
          - apps.understudy.sh
          resources:
          - handovers
          verbs:
          - create
          - delete
          - get
          - list
          - patch
          - watch
        - apiGroups:
          - authentication.k8s.io
          resources:
          - tokenreviews
          verbs:
          - create
        - apiGroups:
          - authorization.k8s.io
          resources:
          - subjectaccessreviews
          verbs:
          - create
        - apiGroups:
          - events.k8s.io
          resources:
          - events
          verbs:
          - create
          - patch
        - apiGroups:
          - karpenter.sh
          resources:
          - nodeclaims
          verbs:
          - get
        - apiGroups:
          - policy
          resources:
          - poddisruptionbudgets
          verbs:
          - create
          - delete
          - list
          - patch
          - watch
        - apiGroups:
          - apps
          resources:
          - deployments
          - replicasets
          verbs:
          - patch
        serviceAccountName: understudy-manager
      deployments:
      - label:
          app.kubernetes.io/component: manager
          app.kubernetes.io/name: understudy
          app.kubernetes.io/version: 0.4.0
        name: understudy-manager-v0-4-0
        spec:
          minReadySeconds: 5
          replicas: 2
          selector:
            matchLabels:
              app.kubernetes.io/component: manager
              app.kubernetes.io/name: understudy
              app.kubernetes.io/version: 0.4.0
          strategy:
            rollingUpdate:
              maxSurge: 1
              maxUnavailable: 1
          template:
            metadata:
              labels:
                app.kubernetes.io/component: manager
                app.kubernetes.io/name: understudy
                app.kubernetes.io/version: 0.4.0
            spec:
              affinity:
                podAntiAffinity:
                  preferredDuringSchedulingIgnoredDuringExecution:
                  - podAffinityTerm:
                      labelSelector:
                        matchLabels:
                          app.kubernetes.io/component: manager
                          app.kubernetes.io/name: understudy
                      topologyKey: topology.kubernetes.io/zone
                    weight: 100
              containers:
              - command:
                - /manager
                env:
                - name: UNDERSTUDY_CERT_DIR
                  value: /tmp/k8s-webhook-server/serving-certs
                - name: UNDERSTUDY_NAMESPACE
                  valueFrom:
                    fieldRef:
                      fieldPath: metadata.namespace
                - name: GOGC
                  value: "25"
                - name: GOMEMLIMIT
                  valueFrom:
                    resourceFieldRef:
                      divisor: "1"
                      resource: limits.memory
                image: registry.example/understudy/manager:v0.4.0
                lifecycle:
                  preStop:
                    sleep:
                      seconds: 5
                livenessProbe:
                  httpGet:
                    path: /healthz
                    port: health
                  periodSeconds: 10
                  timeoutSeconds: 5
                name: manager
                ports:
                - containerPort: 10250
                  name: webhook
                - containerPort: 8443
                  name: metrics
                - containerPort: 8081
                  name: health
                readinessProbe:
                  httpGet:
                    path: /readyz
                    port: health
                  periodSeconds: 1
                  timeoutSeconds: 2
                resources:
                  limits:
                    memory: 2Gi
                  requests:
                    cpu: 100m
                    memory: 320Mi
                securityContext:
                  allowPrivilegeEscalation: false
                  capabilities:
                    drop:
                    - ALL
                  readOnlyRootFilesystem: true
                terminationMessagePolicy: FallbackToLogsOnError
              enableServiceLinks: false
              nodeSelector:
                kubernetes.io/os: linux
              priorityClassName: understudy
              securityContext:
                runAsNonRoot: true
                seccompProfile:
                  type: RuntimeDefault
              serviceAccountName: understudy-manager
              topologySpreadConstraints:
              - labelSelector:
                  matchLabels:
                    app.kubernetes.io/component: manager
                    app.kubernetes.io/name: understudy
                matchLabelKeys:
                - pod-template-hash
                maxSkew: 1
                topologyKey: kubernetes.io/hostname
                whenUnsatisfiable: ScheduleAnyway
      permissions:
      - rules:
        - apiGroups:
          - ""
          resources:
          - services
          verbs:
          - get
        - apiGroups:
          - coordination.k8s.io
          resources:
          - leases
          verbs:
          - create
        - apiGroups:
          - coordination.k8s.io
          resourceNames:
          - understudy-leader
          resources:
          - leases
          verbs:
          - get
          - update
        serviceAccountName: understudy-manager
    strategy: deployment
  installModes:
  - supported: true
    type: AllNamespaces
  - supported: false
    type: OwnNamespace
  - supported: false
    type: SingleNamespace
  - supported: false
    type: MultiNamespace
  keywords:
  - availability
  - disruption
  - drain
  - eviction
  - node rotation
  - single replica
  - spot
  links:
  - name: Evictions in Kubernetes
    url: https://kubernetes.io/docs/concepts/scheduling-eviction/api-eviction/
  maintainers:
  - email: maintainers@understudy.sh
    name: Understudy maintainers
  maturity: alpha
  minKubeVersion: 1.30.0
  provider:
    name: Understudy maintainers
  relatedImages:
  - image: registry.example/understudy/manager:v0.4.0
    name: manager
  replaces: understudy.v0.3.0
  version: 0.4.0
  webhookdefinitions:
  - admissionReviewVersions:
    - v1
    containerPort: 443
    deploymentName: understudy-manager-v0-4-0
    failurePolicy: Ignore
    generateName: eviction-hold.understudy.sh
    rules:
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - CREATE
      resources:
      - pods/eviction
    sideEffects: NoneOnDryRun
    targetPort: 10250
    timeoutSeconds: 8
    type: ValidatingAdmissionWebhook
    webhookPath: /observe-eviction
