apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  labels:
    app.kubernetes.io/name: understudy
  name: clusterunderstudies.apps.understudy.sh
spec:
  group: apps.understudy.sh
  names:
    categories:
    - understudy-all
    kind: ClusterUnderstudy
    listKind: ClusterUnderstudyList
    plural: clusterunderstudies
    singular: clusterunderstudy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Protected")].status
      name: Protected
      type: string
    - jsonPath: .status.mode
      name: Mode
      type: string
    - jsonPath: .status.workloads
      name: Workloads
      type: integer
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.conditions[?(@.status=="False")].reason
      name: Warning
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ClusterUnderstudy protects pods across namespaces, wherever no
          Understudy covers them.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec says what to protect, and how.
            properties:
              allowOverlap:
                description: AllowOverlap hands pods over although their Deployment's
                  strategy is Recreate or has maxSurge 0.
                type: boolean
              earlyStart:
                description: EarlyStart starts the stand-in at a cordon or drain taint,
                  before any eviction.
                type: boolean
              hostageMode:
                default: always
                description: |-
                  HostageMode says which evictions are held: always; voluntary-only, which holds none on a node with a deadline;
                  or "off" (quoted, in YAML), which holds and pins nothing and counts what would have been held.
                enum:
                - always
                - voluntary-only
                - "off"
                type: string
              maxReplicas:
                description: MaxReplicas protects only workloads with at most this
                  many replicas. It does not limit pins.
                format: int32
                minimum: 1
                type: integer
              minSurgeTimeSeconds:
                default: 60
                description: |-
                  MinSurgeTimeSeconds is your estimate of a pod's start-up.
                  On a node that ends sooner than this, pods are evicted at once.
                format: int32
                minimum: 0
                type: integer
              namespaceSelector:
                description: NamespaceSelector picks namespaces by label; the default
                  is all of them.
                properties:
                  matchExpressions:
                    description: MatchExpressions lists requirements that must all
                      be met.
                    items:
                      description: LabelRequirement relates a label to a set of values.
                      properties:
                        key:
                          description: Key is the label's key.
                          maxLength: 317
                          pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                          type: string
                        operator:
                          description: Operator is In, NotIn, Exists or DoesNotExist.
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          description: Values are the values for In and NotIn.
                          items:
                            description: LabelValue is the value of a label.
                            maxLength: 63
                            pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                            type: string
                          maxItems: 4096
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .values
                        message: In and NotIn need values; Exists and DoesNotExist
                          take none
                        rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                          && size(self.values) > 0)
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      description: LabelValue is the value of a label.
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                    description: MatchLabels lists labels that must all be present
                      with these values.
                    maxProperties: 64
                    type: object
                    x-kubernetes-validations:
                    - message: every key must be a valid label key
                      rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                type: object
                x-kubernetes-map-type: atomic
              pin:
                description: Pin names pods that must not be evicted at all, for a
                  limited time.
                properties:
                  maxSeconds:
                    description: MaxSeconds is the longest pin of a pod, from when
                      it first matched. The operator's --max-pin caps it.
                    format: int32
                    minimum: 1
                    type: integer
                  selector:
                    description: Selector picks the pods to pin, of any owner, among
                      those that this object covers.
                    properties:
                      matchExpressions:
                        description: MatchExpressions lists requirements that must
                          all be met.
                        items:
                          description: LabelRequirement relates a label to a set of
                            values.
                          properties:
                            key:
                              description: Key is the label's key.
                              maxLength: 317
                              pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                              type: string
                            operator:
                              description: Operator is In, NotIn, Exists or DoesNotExist.
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              type: string
                            values:
                              description: Values are the values for In and NotIn.
                              items:
                                description: LabelValue is the value of a label.
                                maxLength: 63
                                pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                type: string
                              maxItems: 4096
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - key
                          - operator
                          type: object
                          x-kubernetes-validations:
                          - fieldPath: .values
                            message: In and NotIn need values; Exists and DoesNotExist
                              take none
                            rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                              && size(self.values) > 0)
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: atomic
                      matchLabels:
                        additionalProperties:
                          description: LabelValue is the value of a label.
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                          type: string
                        description: MatchLabels lists labels that must all be present
                          with these values.
                        maxProperties: 64
                        type: object
                        x-kubernetes-validations:
                        - message: every key must be a valid label key
                          rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                    type: object
                    x-kubernetes-map-type: atomic
                required:
                - maxSeconds
                - selector
                type: object
              readinessDeadlineSeconds:
                default: 600
                description: |-
                  ReadinessDeadlineSeconds is the longest hold of a pod, from its first held eviction.
                  The operator's --max-hold caps it.
                format: int32
                minimum: 1
                type: integer
              selector:
                description: Selector picks pods by label; the default is all of them.
                properties:
                  matchExpressions:
                    description: MatchExpressions lists requirements that must all
                      be met.
                    items:
                      description: LabelRequirement relates a label to a set of values.
                      properties:
                        key:
                          description: Key is the label's key.
                          maxLength: 317
                          pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                          type: string
                        operator:
                          description: Operator is In, NotIn, Exists or DoesNotExist.
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          description: Values are the values for In and NotIn.
                          items:
                            description: LabelValue is the value of a label.
                            maxLength: 63
                            pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                            type: string
                          maxItems: 4096
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .values
                        message: In and NotIn need values; Exists and DoesNotExist
                          take none
                        rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                          && size(self.values) > 0)
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      description: LabelValue is the value of a label.
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                    description: MatchLabels lists labels that must all be present
                      with these values.
                    maxProperties: 64
                    type: object
                    x-kubernetes-validations:
                    - message: every key must be a valid label key
                      rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                type: object
                x-kubernetes-map-type: atomic
              settleSeconds:
                default: 2
                description: SettleSeconds is an extra wait once the stand-in is ready,
                  for proxies and load balancers to catch up.
                format: int32
                minimum: 0
                type: integer
              surgeReplicas:
                default: 1
                description: |-
                  SurgeReplicas is how many stand-ins one workload may have at a time; 0 is no limit.
                  It is ignored on a node with a deadline.
                format: int32
                minimum: 0
                type: integer
            type: object
          status:
            description: Status says whether it is protected, and what is being held.
            properties:
              blockedSince:
                description: BlockedSince is when the oldest eviction that is still
                  held was first held.
                format: date-time
                type: string
              conditions:
                description: Conditions are Protected (the one to wait for), TargetSupported
                  and Unobstructed.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              lastReleaseTime:
                description: LastReleaseTime is when an original was last let go.
                format: date-time
                type: string
              lastSurgeTime:
                description: LastSurgeTime is when a stand-in was last started.
                format: date-time
                type: string
              mechanism:
                description: 'Mechanism is who refuses evictions now: hold (the webhook)
                  or budget (a PodDisruptionBudget).'
                type: string
              mode:
                description: Mode is the hostageMode in force.
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              phase:
                description: Phase is Idle, Surging, Releasing, Relaxed or Unsupported.
                type: string
              workloads:
                description: Workloads is how many workloads this object's settings
                  apply to.
                format: int32
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
status:
  acceptedNames:
    kind: ""
    plural: ""
  conditions: null
  storedVersions: null
