apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: understudy-handovers
  labels:
    app.kubernetes.io/name: understudy
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [apps.understudy.sh]
        apiVersions: ["*"]
        resources: [handovers, handovers/status]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: anyone-but-the-operator
      expression: request.userInfo.username != 'system:serviceaccount:understudy-system:understudy-manager'
    # The garbage collector changes owners and finalizers, and cannot evict.
    - name: not-bookkeeping
      expression: >-
        oldObject == null || object.spec != oldObject.spec || object.?status != oldObject.?status ||
        object.metadata.?labels != oldObject.metadata.?labels ||
        object.metadata.?annotations != oldObject.metadata.?annotations
  validations:
    - expression: >-
        authorizer.group('').resource('pods').subresource('eviction')
        .namespace(request.namespace).name(object.spec.podName).check('create').allowed()
      messageExpression: >-
        'a Handover evicts its pod, and you may not create pods/eviction for ' + object.spec.podName
      reason: Forbidden
    - expression: >-
        oldObject != null ||
        object.spec.trigger == 'Manual' && !has(object.spec.requestedAt) && !has(object.spec.requestedBy) &&
        !object.spec.?manualCordon.orValue(false)
      message: set only spec.podName, spec.podUID and spec.reason; Understudy fills in the rest
      reason: Forbidden
    - expression: >-
        oldObject == null ||
        object.?status == oldObject.?status &&
        object.spec.?podUID == oldObject.spec.?podUID &&
        object.spec.trigger == oldObject.spec.trigger &&
        object.spec.?requestedAt == oldObject.spec.?requestedAt &&
        object.spec.?requestedBy == oldObject.spec.?requestedBy &&
        object.spec.?manualCordon == oldObject.spec.?manualCordon
      message: only spec.reason can be changed; to call a move off, delete its Handover
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: understudy-handovers
  labels:
    app.kubernetes.io/name: understudy
spec:
  policyName: understudy-handovers
  validationActions: [Deny]
