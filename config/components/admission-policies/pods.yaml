apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: understudy-pods
  labels:
    app.kubernetes.io/name: understudy
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE, UPDATE, DELETE]
  matchConditions:
    - name: operator
      expression: request.userInfo.username == 'system:serviceaccount:understudy-system:understudy-manager'
  variables:
    - name: isStandIn
      expression: object != null && object.metadata.?labels['understudy.sh/handover'].hasValue()
    - name: wasStandIn
      expression: oldObject != null && oldObject.metadata.?labels['understudy.sh/handover'].hasValue()
  validations:
    - expression: >-
        request.operation != 'CREATE' ||
        variables.isStandIn && object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false))
      message: Understudy may create only stand-ins, which have the label understudy.sh/handover and a controller
      reason: Forbidden
    # A stand-in starts under whatever its ReplicaSet names as its owner, and admission rules often trust a DaemonSet's or a Node's pods.
    - expression: >-
        request.operation != 'CREATE' ||
        object.metadata.?ownerReferences.orValue([]).all(owner, owner.kind == 'Deployment' || owner.apiVersion.contains('.'))
      message: a stand-in may belong only to a Deployment or to a custom resource, such as a Rollout or a Handover
      reason: Forbidden
    - expression: request.operation != 'UPDATE' || object.spec == oldObject.spec
      message: Understudy may change only a pod's metadata
      reason: Forbidden
    - expression: >-
        request.operation != 'UPDATE' || variables.wasStandIn ||
        !variables.isStandIn && object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences
      message: Understudy may not make a stand-in of another pod, or change its owners
      reason: Forbidden
    - expression: request.operation != 'DELETE' || variables.wasStandIn
      message: Understudy may delete only stand-ins; other pods it has to evict
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: understudy-pods
  labels:
    app.kubernetes.io/name: understudy
spec:
  policyName: understudy-pods
  validationActions: [Deny]
