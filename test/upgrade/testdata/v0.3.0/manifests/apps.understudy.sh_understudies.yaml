# A fixture, written from a description of v0.3. That gives the fields, their defaults and the values of hostageMode, and no other bound.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: understudies.apps.understudy.sh
spec:
  group: apps.understudy.sh
  names: {kind: Understudy, listKind: UnderstudyList, plural: understudies, singular: understudy}
  scope: Namespaced
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              required: [targetRef]
              properties:
                targetRef:
                  type: object
                  required: [name]
                  properties:
                    kind: {type: string, default: Deployment}
                    name: {type: string}
                hostageMode: {type: string, default: always, enum: [always, voluntary-only, "off"]}
                surgeReplicas: {type: integer, format: int32, default: 1}
                readinessDeadlineSeconds: {type: integer, format: int32, default: 600}
                minSurgeTimeSeconds: {type: integer, format: int32, default: 60}
            status:
              type: object
              properties:
                phase: {type: string}
                mode: {type: string}
                blockedSince: {type: string, format: date-time}
                lastSurgeTime: {type: string, format: date-time}
                lastReleaseTime: {type: string, format: date-time}
                observedGeneration: {type: integer, format: int64}
                # The standard schema of metav1.Condition.
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [lastTransitionTime, message, reason, status, type]
                    properties:
                      lastTransitionTime: {type: string, format: date-time}
                      message: {type: string, maxLength: 32768}
                      observedGeneration: {type: integer, format: int64, minimum: 0}
                      reason:
                        type: string
                        minLength: 1
                        maxLength: 1024
                        pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      status: {type: string, enum: ["True", "False", Unknown]}
                      type:
                        type: string
                        maxLength: 316
                        pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
