apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: understudy-replicasets
  labels:
    app.kubernetes.io/name: understudy
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [apps]
        apiVersions: [v1]
        resources: [replicasets]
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
        object.spec == oldObject.spec &&
        object.metadata.?labels == oldObject.metadata.?labels &&
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences &&
        object.metadata.?finalizers == oldObject.metadata.?finalizers &&
        variables.after.all(key, key in variables.before && variables.after[key] == variables.before[key]) &&
        variables.before.all(key, key in variables.after || key in ['understudy.sh/base-replicas', 'understudy.sh/target-revision'])
      message: Understudy may change a ReplicaSet only by removing the annotations of v0.3
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: understudy-replicasets
  labels:
    app.kubernetes.io/name: understudy
spec:
  policyName: understudy-replicasets
  validationActions: [Deny]
