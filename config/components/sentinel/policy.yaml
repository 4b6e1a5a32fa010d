# RBAC cannot say "its own node", but a pod's token names the node that the pod is on.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: understudy-sentinel
  labels:
    app.kubernetes.io/name: understudy
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [nodes]
        operations: [UPDATE]
  matchConditions:
    # In any namespace, so that moving the sentinel does not set it free.
    - name: sentinel
      expression: request.userInfo.username.matches('^system:serviceaccount:[^:]+:understudy-sentinel$')
  variables:
    - name: annotations
      expression: object.metadata.?annotations.orValue({})
    - name: oldAnnotations
      expression: oldObject.metadata.?annotations.orValue({})
    - name: taints
      expression: object.spec.?taints.orValue([])
  validations:
    - expression: object.metadata.name in request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([])
      message: A sentinel may only change the node that it runs on
      reason: Forbidden
    - expression: >-
        object.metadata.?labels == oldObject.metadata.?labels &&
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences &&
        object.metadata.?finalizers == oldObject.metadata.?finalizers &&
        object.spec.?unschedulable == oldObject.spec.?unschedulable &&
        object.spec.?providerID == oldObject.spec.?providerID &&
        object.spec.?podCIDRs == oldObject.spec.?podCIDRs &&
        variables.annotations.all(key, key == 'understudy.sh/sentinel' ||
          key in variables.oldAnnotations && variables.annotations[key] == variables.oldAnnotations[key]) &&
        variables.oldAnnotations.all(key, key == 'understudy.sh/sentinel' || key in variables.annotations) &&
        variables.taints.all(taint, taint.key != 'understudy.sh/terminating' || taint.effect == 'NoSchedule') &&
        variables.taints.filter(taint, taint.key != 'understudy.sh/terminating') ==
          oldObject.spec.?taints.orValue([]).filter(taint, taint.key != 'understudy.sh/terminating')
      message: A sentinel may only change its own taint and annotation
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: understudy-sentinel
  labels:
    app.kubernetes.io/name: understudy
spec:
  policyName: understudy-sentinel
  validationActions: [Deny]
