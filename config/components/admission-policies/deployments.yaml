apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: understudy-deployments
  labels:
    app.kubernetes.io/name: understudy
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [apps]
        apiVersions: [v1]
        resources: [deployments]
        operations: [UPDATE]
  matchConditions:
    - name: operator
      expression: request.userInfo.username == 'system:serviceaccount:understudy-system:understudy-manager'
  variables:
    - name: before
      expression: oldObject.metadata.?annotations.orValue({})
    - name: after
      expression: object.metadata.?annotations.orValue({})
  validations:
    - expression: >-
        object.spec.replicas == oldObject.spec.replicas ||
        'understudy.sh/base-replicas' in variables.before &&
        object.spec.replicas < oldObject.spec.replicas &&
        object.spec.replicas >= int(variables.before['understudy.sh/base-replicas'].trim())
      message: Understudy may only lower replicas that v0.3 raised, and no further than understudy.sh/base-replicas
      reason: Forbidden
    - expression: >-
        variables.after.all(key, key in variables.before && variables.after[key] == variables.before[key]) &&
        variables.before.all(key, key in variables.after || key in ['understudy.sh/base-replicas', 'understudy.sh/target-revision'])
      message: Understudy may change a Deployment's annotations only by removing those of v0.3
      reason: Forbidden
    - expression: >-
        object.metadata.?labels == oldObject.metadata.?labels &&
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences &&
        object.metadata.?finalizers == oldObject.metadata.?finalizers &&
        object.spec.template == oldObject.spec.template &&
        object.spec.strategy == oldObject.spec.strategy &&
        object.spec.?paused == oldObject.spec.?paused &&
        object.spec.?minReadySeconds == oldObject.spec.?minReadySeconds &&
        object.spec.?revisionHistoryLimit == oldObject.spec.?revisionHistoryLimit &&
        object.spec.?progressDeadlineSeconds == oldObject.spec.?progressDeadlineSeconds
      message: Understudy may change a Deployment only to undo a surge of v0.3
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: understudy-deployments
  labels:
    app.kubernetes.io/name: understudy
spec:
  policyName: understudy-deployments
  validationActions: [Deny]
