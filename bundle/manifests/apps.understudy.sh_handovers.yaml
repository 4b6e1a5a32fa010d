apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  labels:
    app.kubernetes.io/name: understudy
  name: handovers.apps.understudy.sh
spec:
  group: apps.understudy.sh
  names:
    categories:
    - understudy-all
    kind: Handover
    listKind: HandoverList
    plural: handovers
    singular: handover
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.podName
      name: Pod
      type: string
    - jsonPath: .status.nodeName
      name: Node
      type: string
    - jsonPath: .spec.trigger
      name: Trigger
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.deadline
      name: Deadline
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.standIn.name
      name: Stand-in
      priority: 1
      type: string
    - jsonPath: .spec.requestedBy
      name: Requested by
      priority: 1
      type: string
    - jsonPath: .status.message
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Handover is one pod's move: a stand-in starts elsewhere, and the original leaves once it is available.
          Understudy records one for each held eviction. Create one with spec.podName alone to move a pod by hand.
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
            description: Spec says which pod moves, and who asked.
            properties:
              manualCordon:
                description: |-
                  ManualCordon is true when the node was cordoned and had no drain taint.
                  Lifting such a cordon calls the move off.
                type: boolean
              podName:
                description: 'PodName is the pod to move: the original.'
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
                x-kubernetes-validations:
                - message: a Handover is for one pod; create another
                  rule: self == oldSelf
              podUID:
                description: PodUID ties the Handover to one pod of that name.
                maxLength: 64
                type: string
              reason:
                description: Reason is why, in the requester's words.
                maxLength: 1024
                type: string
              replicas:
                default: 0
                description: |-
                  Replicas is always 0. It gives the Handover a scale, without which every
                  percentage or maxUnavailable budget over the stand-in would fail.
                format: int32
                maximum: 0
                minimum: 0
                type: integer
              requestedAt:
                description: RequestedAt starts the clock of the deadline. The default
                  is the Handover's creation.
                format: date-time
                type: string
              requestedBy:
                description: RequestedBy is the user whose eviction was held.
                maxLength: 1024
                type: string
              trigger:
                default: Manual
                description: 'Trigger says what asked for the move: Manual, Descheduler,
                  Eviction, Drain, EarlyStart or NodeDeadline.'
                enum:
                - Manual
                - Descheduler
                - Eviction
                - Drain
                - EarlyStart
                - NodeDeadline
                type: string
            required:
            - podName
            type: object
          status:
            description: Status says how far the move is, and what it waits for.
            properties:
              conditions:
                description: Conditions are Completed and Progressing.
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
              deadline:
                description: Deadline is when the hold ends.
                format: date-time
                type: string
              endedAt:
                description: EndedAt is when the move ended.
                format: date-time
                type: string
              message:
                description: Message is the same in full, in the scheduler's or the
                  quota's own words where they have any.
                type: string
              nodeName:
                description: NodeName is the original's node.
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              phase:
                description: Phase is Pending, Starting, Available or Finishing, and
                  in the end Completed, Relaxed or CalledOff.
                type: string
              reason:
                description: Reason is what the move waits for, or why it ended, in
                  one word.
                type: string
              replicas:
                description: Replicas is always 0; see spec.replicas.
                format: int32
                type: integer
              since:
                description: Since is when the move entered its present phase and
                  reason.
                format: date-time
                type: string
              standIn:
                description: StandIn describes the latest stand-in.
                properties:
                  attempt:
                    description: Attempt counts the stand-ins before this one. It
                      is part of the name, so that a retry cannot make two.
                    format: int32
                    type: integer
                  createdAt:
                    description: CreatedAt is when the latest stand-in was created.
                    format: date-time
                    type: string
                  name:
                    description: Name is the stand-in's name, once it has been created.
                    type: string
                  readySince:
                    description: ReadySince is when the stand-in last became Ready,
                      more exactly than the pod's own condition says.
                    format: date-time
                    type: string
                type: object
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: metadata.name must have at most 63 characters, since it labels
            the stand-in
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      scale:
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
      status: {}
status:
  acceptedNames:
    kind: ""
    plural: ""
  conditions: null
  storedVersions: null
