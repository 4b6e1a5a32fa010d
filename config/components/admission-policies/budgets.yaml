apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: understudy-budgets
  labels:
    app.kubernetes.io/name: understudy
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [policy]
        apiVersions: [v1]
        resources: [poddisruptionbudgets]
        operations: [CREATE, UPDATE, DELETE]
  matchConditions:
    - name: operator-or-failsafe
      expression: >-
        request.userInfo.username in [
          'system:serviceaccount:understudy-system:understudy-manager',
          'system:serviceaccount:understudy-system:understudy-failsafe']
  validations:
    - expression: >-
        (object == null || object.metadata.?labels['understudy.sh/owned'].orValue('') == 'true') &&
        (oldObject == null || oldObject.metadata.?labels['understudy.sh/owned'].orValue('') == 'true')
      message: Understudy may write only budgets that have the label understudy.sh/owned=true
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: understudy-budgets
  labels:
    app.kubernetes.io/name: understudy
spec:
  policyName: understudy-budgets
  validationActions: [Deny]
