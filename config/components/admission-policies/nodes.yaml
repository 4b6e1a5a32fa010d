apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: understudy-nodes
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
    - name: operator
      expression: request.userInfo.username == 'system:serviceaccount:understudy-system:understudy-manager'
  validations:
    - expression: >-
        object.metadata.?labels == oldObject.metadata.?labels &&
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences &&
        object.metadata.?finalizers == oldObject.metadata.?finalizers &&
        (object.spec.?taints == oldObject.spec.?taints ||
          object.spec.?taints.orValue([]) == oldObject.spec.?taints.orValue([]).filter(taint, taint.key != 'understudy.sh/terminating')) &&
        object.spec.?providerID == oldObject.spec.?providerID &&
        object.spec.?podCIDRs == oldObject.spec.?podCIDRs
      message: Understudy may only annotate and cordon a node
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: understudy-nodes
  labels:
    app.kubernetes.io/name: understudy
spec:
  policyName: understudy-nodes
  validationActions: [Deny]
