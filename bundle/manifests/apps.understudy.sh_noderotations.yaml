apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  labels:
    app.kubernetes.io/name: understudy
  name: noderotations.apps.understudy.sh
spec:
  group: apps.understudy.sh
  names:
    categories:
    - understudy-all
    kind: NodeRotation
    listKind: NodeRotationList
    plural: noderotations
    singular: noderotation
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.nodes
      name: Nodes
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Planned")].status
      name: Planned
      type: string
    - jsonPath: .status.conditions[?(@.type=="Rotating")].reason
      name: State
      type: string
    - jsonPath: .status.retiring.node
      name: Retiring
      type: string
    - jsonPath: .status.plan[0].time
      name: Next
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: NodeRotation retires short-lived nodes one at a time, at chosen
          hours, before the cloud takes them.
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
            description: Spec says which nodes to retire, when and how.
            properties:
              allowedHours:
                description: AllowedHours are the times of day at which nodes may
                  be retired. Leave it out to allow the whole day.
                items:
                  description: 'Hours are ranges of the day, separated by commas:
                    "12:00 - 17:00", "22:00-4:00, 9am to 11am".'
                  maxLength: 512
                  type: string
                  x-kubernetes-validations:
                  - message: must be one or more ranges such as 9:00 - 17:00 or 9am
                      - 5pm, separated by commas, with times from 0:00 to 24:00
                    rule: self.matches(r'(?i)^[\s\pZ,;]*((([01]?\d|2[0-3])[:.][0-5]\d[\s\pZ]*(\p{Pd}|to)[\s\pZ]*(([01]?\d|2[0-3])[:.][0-5]\d|24[:.]00)|(0?[1-9]|1[0-2])([:.][0-5]\d)?[\s\pZ]*[ap]m[\s\pZ]*(\p{Pd}|to)[\s\pZ]*(0?[1-9]|1[0-2])([:.][0-5]\d)?[\s\pZ]*[ap]m)[\s\pZ]*([,;\n][\s\pZ,;]*|$))+$')
                maxItems: 24
                type: array
                x-kubernetes-list-type: atomic
                x-kubernetes-validations:
                - message: an empty list allows no hour; leave allowedHours out to
                    allow the whole day
                  rule: size(self) > 0
              drainTimeout:
                default: 10m
                description: |-
                  DrainTimeout is the time that the plan sets aside for a drain. After it the node is removed although
                  a budget still refuses an eviction, but never under a pod that is pinned, held or in its grace period.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be from 1s to 8760h, in the units h, m and s, such
                    as 10m or 300s
                  rule: self.matches('^([0-9]{1,8}([.][0-9]+)?[hms])+$') && duration(self)
                    >= duration('1s') && duration(self) <= duration('8760h')
              forbiddenHours:
                description: ForbiddenHours are taken out of the allowed hours.
                items:
                  description: 'Hours are ranges of the day, separated by commas:
                    "12:00 - 17:00", "22:00-4:00, 9am to 11am".'
                  maxLength: 512
                  type: string
                  x-kubernetes-validations:
                  - message: must be one or more ranges such as 9:00 - 17:00 or 9am
                      - 5pm, separated by commas, with times from 0:00 to 24:00
                    rule: self.matches(r'(?i)^[\s\pZ,;]*((([01]?\d|2[0-3])[:.][0-5]\d[\s\pZ]*(\p{Pd}|to)[\s\pZ]*(([01]?\d|2[0-3])[:.][0-5]\d|24[:.]00)|(0?[1-9]|1[0-2])([:.][0-5]\d)?[\s\pZ]*[ap]m[\s\pZ]*(\p{Pd}|to)[\s\pZ]*(0?[1-9]|1[0-2])([:.][0-5]\d)?[\s\pZ]*[ap]m)[\s\pZ]*([,;\n][\s\pZ,;]*|$))+$')
                maxItems: 24
                type: array
                x-kubernetes-list-type: atomic
              lifetime:
                description: Lifetime is the age at which the cloud takes a node,
                  such as 24h.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be from 1s to 8760h, in the units h, m and s, such
                    as 24h or 1h30m
                  rule: self.matches('^([0-9]{1,8}([.][0-9]+)?[hms])+$') && duration(self)
                    >= duration('1s') && duration(self) <= duration('8760h')
              minAge:
                description: |-
                  MinAge is the age below which no node is retired. The default is half of the lifetime, or the age
                  by which half of the allowed hours in the node's life have passed, if that comes sooner.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be from 0s to 8760h, in the units h, m and s, such
                    as 12h or 1h30m
                  rule: self.matches('^([0-9]{1,8}([.][0-9]+)?[hms])+$') && duration(self)
                    <= duration('8760h')
              minInterval:
                default: 10m
                description: MinInterval is the least time between the beginnings
                  of two retirements.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be from 1s to 8760h, in the units h, m and s, such
                    as 2h or 1h30m
                  rule: self.matches('^([0-9]{1,8}([.][0-9]+)?[hms])+$') && duration(self)
                    >= duration('1s') && duration(self) <= duration('8760h')
              nodeSelector:
                description: |-
                  NodeSelector picks the nodes by label; {} is all of them.
                  A node that several NodeRotations select belongs to the first by name.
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
              removal:
                default: None
                description: |-
                  Removal is what follows the drain: None leaves the node cordoned, DeleteNode deletes the Node object,
                  and DeleteGCEInstance deletes its Compute Engine instance as well. The last two need the node-removal component.
                enum:
                - None
                - DeleteNode
                - DeleteGCEInstance
                type: string
              suspend:
                description: Suspend retires no node, and calls off a drain in progress.
                  The plan is still made.
                type: boolean
              timeZone:
                default: UTC
                description: TimeZone is the IANA time zone of the hours, such as
                  Europe/Berlin.
                maxLength: 64
                type: string
                x-kubernetes-validations:
                - message: must be an IANA time zone with its own capitals, such as
                    Europe/Berlin or UTC
                  rule: self.matches('^[A-Za-z][-+/_A-Za-z0-9]*$') && self != 'Local'
                    && timestamp('2000-01-01T00:00:00Z').getHours(self) >= 0
            required:
            - lifetime
            - nodeSelector
            type: object
            x-kubernetes-validations:
            - fieldPath: .drainTimeout
              message: drainTimeout (10m by default) must be shorter than lifetime
              rule: duration(self.drainTimeout) < duration(self.lifetime)
            - fieldPath: .minAge
              message: minAge must be shorter than lifetime
              rule: '!has(self.minAge) || duration(self.minAge) < duration(self.lifetime)'
          status:
            description: Status holds the plan, and how far it has come.
            properties:
              awaitingReplacement:
                description: AwaitingReplacement is the last retirement, until its
                  capacity has come back.
                properties:
                  capacity:
                    description: Capacity is how many of the rotation's nodes were
                      Ready and schedulable then.
                    format: int32
                    type: integer
                  ended:
                    description: Ended is when it ended, if it has.
                    format: date-time
                    type: string
                  failedOperations:
                    description: FailedOperations counts those that have failed.
                    format: int32
                    type: integer
                  node:
                    description: Node is the node's name.
                    type: string
                  operation:
                    description: Operation is the Compute Engine operation that is
                      deleting the node's instance.
                    type: string
                  since:
                    description: Since is when the retirement began.
                    format: date-time
                    type: string
                  stranded:
                    description: Stranded names the pods that were still on the node
                      as its removal began.
                    type: string
                  uid:
                    description: UID tells the node from a replacement with the same
                      name.
                    type: string
                required:
                - capacity
                - node
                - since
                - uid
                type: object
              conditions:
                description: Conditions are Planned and Rotating.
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
              lastRetirementTime:
                description: LastRetirementTime is when the last retirement began.
                format: date-time
                type: string
              nodes:
                description: Nodes is how many nodes belong to this rotation.
                format: int32
                type: integer
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              plan:
                description: Plan lists the next 1,000 retirements, soonest first.
                items:
                  description: PlannedRetirement is one node's place in the plan.
                  properties:
                    expires:
                      description: Expires is when its lifetime ends. It is before
                        the time if the node is overdue.
                      format: date-time
                      type: string
                    node:
                      description: Node is the node's name.
                      type: string
                    time:
                      description: Time is when its retirement begins.
                      format: date-time
                      type: string
                  required:
                  - expires
                  - node
                  - time
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              retiring:
                description: Retiring is the retirement in progress.
                properties:
                  capacity:
                    description: Capacity is how many of the rotation's nodes were
                      Ready and schedulable then.
                    format: int32
                    type: integer
                  ended:
                    description: Ended is when it ended, if it has.
                    format: date-time
                    type: string
                  failedOperations:
                    description: FailedOperations counts those that have failed.
                    format: int32
                    type: integer
                  node:
                    description: Node is the node's name.
                    type: string
                  operation:
                    description: Operation is the Compute Engine operation that is
                      deleting the node's instance.
                    type: string
                  since:
                    description: Since is when the retirement began.
                    format: date-time
                    type: string
                  stranded:
                    description: Stranded names the pods that were still on the node
                      as its removal began.
                    type: string
                  uid:
                    description: UID tells the node from a replacement with the same
                      name.
                    type: string
                required:
                - capacity
                - node
                - since
                - uid
                type: object
              ruleHash:
                description: RuleHash identifies the settings that the nodes' times
                  were chosen under. When it changes they are chosen anew.
                type: string
              unplanned:
                description: Unplanned lists the first 1,000 nodes that do not fit,
                  and why.
                items:
                  description: UnplannedNode is a node that has no place in the plan.
                  properties:
                    expires:
                      description: Expires is when its lifetime ends.
                      format: date-time
                      type: string
                    message:
                      description: Message says the same for people, with what would
                        help.
                      type: string
                    node:
                      description: Node is the node's name.
                      type: string
                    reason:
                      description: Reason is NoAllowedHours or NoRoom.
                      type: string
                  required:
                  - expires
                  - message
                  - node
                  - reason
                  type: object
                type: array
                x-kubernetes-list-type: atomic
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
