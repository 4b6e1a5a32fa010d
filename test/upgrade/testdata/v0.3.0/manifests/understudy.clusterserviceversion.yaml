# A fixture, written from a description of v0.3. It is not a release. Its pod is test/upgrade/observer.
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  name: understudy.v0.3.0
  annotations:
    alm-examples: |
      [{"apiVersion": "apps.understudy.sh/v1alpha1", "kind": "Understudy", "metadata": {"name": "web"}, "spec": {"targetRef": {"name": "web"}}}]
spec:
  displayName: Understudy (test fixture)
  description: Stands for v0.3 in upgrade tests. Its webhook admits every eviction, and it has no controller.
  version: 0.3.0
  minKubeVersion: 1.30.0
  provider:
    name: Understudy maintainers
  installModes:
    - {type: AllNamespaces, supported: true}
    - {type: OwnNamespace, supported: false}
    - {type: SingleNamespace, supported: false}
    - {type: MultiNamespace, supported: false}
  customresourcedefinitions:
    owned:
      - {name: understudies.apps.understudy.sh, kind: Understudy, version: v1alpha1}
  webhookdefinitions:
    - type: ValidatingAdmissionWebhook
      generateName: eviction-observer.understudy.sh
      deploymentName: understudy-manager
      containerPort: 443
      targetPort: 9443
      webhookPath: /observe-eviction
      admissionReviewVersions: [v1]
      failurePolicy: Ignore
      sideEffects: NoneOnDryRun
      timeoutSeconds: 5
      rules:
        - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods/eviction]}
  install:
    strategy: deployment
    spec:
      clusterPermissions:
        - serviceAccountName: understudy-manager
          rules:
            - {apiGroups: [""], resources: [pods], verbs: [get, list, patch, watch]}
            - {apiGroups: [apps], resources: [deployments], verbs: [get, list, patch, watch]}
            - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [create, delete, get, list, patch, watch]}
            - {apiGroups: [apps.understudy.sh], resources: [understudies, understudies/status], verbs: [get, list, update, watch]}
      deployments:
        - name: understudy-manager
          spec:
            replicas: 1
            selector:
              matchLabels: {app.kubernetes.io/name: understudy, app.kubernetes.io/component: manager}
            template:
              metadata:
                labels: {app.kubernetes.io/name: understudy, app.kubernetes.io/component: manager}
              spec:
                serviceAccountName: understudy-manager
                securityContext:
                  runAsNonRoot: true
                  seccompProfile: {type: RuntimeDefault}
                containers:
                  - name: manager
                    image: v03-observer
                    readinessProbe:
                      tcpSocket: {port: 9443}
                      periodSeconds: 1
                    securityContext:
                      allowPrivilegeEscalation: false
                      capabilities: {drop: [ALL]}
