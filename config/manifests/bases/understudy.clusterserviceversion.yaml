# What is written by hand. `make bundle` adds the version, the upgrade edges, the icon, the examples and the descriptors.
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  name: understudy.v0.0.0
  annotations:
    capabilities: Seamless Upgrades
    categories: Application Runtime
    description: Drain, rotate and rebalance nodes with no downtime, even for workloads that have a single replica.
    operatorframework.io/suggested-namespace: understudy-system
    support: Understudy maintainers
  labels:
    operatorframework.io/arch.amd64: supported
    operatorframework.io/arch.arm64: supported
    operatorframework.io/os.linux: supported
spec:
  displayName: Understudy
  description: |
    A drain takes a single-replica workload down until its new pod is ready, and a PodDisruptionBudget only trades that
    for a drain that never ends. Understudy holds the eviction with a 429, starts a **stand-in** pod on another node, and
    lets the original go once the stand-in is available. The ReplicaSet then adopts the stand-in.

    It does not change `replicas` or restart the workload, so autoscalers and GitOps tools have nothing to undo. It serves
    any pod of a ReplicaSet: Deployments, Argo Rollouts and bare ReplicaSets.

    ## Protect a workload

    ```yaml
    apiVersion: apps.understudy.sh/v1alpha1
    kind: Understudy
    metadata:
      name: web
    spec:
      targetRef:
        name: web
    ```

    `kubectl wait understudy web --for=condition=Protected` returns once an eviction would be held. During a drain,
    `kubectl get handovers -A` shows what each move waits for. A **ClusterUnderstudy** sets a default for many namespaces,
    and a **NodeRotation** retires short-lived nodes at hours that you choose.

    ## What it costs a drain

    - A hold ends after `readinessDeadlineSeconds`, 10 minutes by default.
    - The annotation `understudy.sh/release: "true"` on a pod, node or namespace ends its holds at once.
    - While the operator is down, evictions pass.
    - The original and its stand-in run side by side for a moment, so the cluster needs room for one more pod.

    ## Before you install

    Install it for all namespaces, in the namespace `understudy-system`. The operator creates pods in every namespace,
    so guard its own as you guard `kube-system`. A bundle cannot carry the admission policies that confine the operator;
    apply `config/components/admission-policies` from the source.

    Settings are environment variables in the Subscription's `spec.config.env`. `UNDERSTUDY_MECHANISM=budget` has
    PodDisruptionBudgets refuse evictions, as in v0.3. Budgets outlive a dead operator, so apply
    `config/components/failsafe` with it.

    ## Upgrading from v0.3

    Existing Understudy objects stay valid. Each of v0.3's budgets is removed only after the webhook is known to hold
    evictions in its place.
  keywords: [availability, disruption, drain, eviction, node rotation, single replica, spot]
  links:
    - name: Evictions in Kubernetes
      url: https://kubernetes.io/docs/concepts/scheduling-eviction/api-eviction/
  maintainers:
    - name: Understudy maintainers
      email: maintainers@understudy.sh
  provider:
    name: Understudy maintainers
  maturity: alpha
  minKubeVersion: 1.30.0
  # In the other modes OLM keeps the webhook from namespaces that the operator would go on serving.
  installModes:
    - {type: AllNamespaces, supported: true}
    - {type: OwnNamespace, supported: false}
    - {type: SingleNamespace, supported: false}
    - {type: MultiNamespace, supported: false}
  install:
    strategy: deployment
  customresourcedefinitions:
    owned:
      - name: understudies.apps.understudy.sh
        kind: Understudy
        version: v1alpha1
        resources:
          - {kind: PodDisruptionBudget, name: "", version: policy/v1}
          - {kind: Event, name: "", version: events.k8s.io/v1}
      - name: clusterunderstudies.apps.understudy.sh
        kind: ClusterUnderstudy
        version: v1alpha1
        resources:
          - {kind: Event, name: "", version: events.k8s.io/v1}
      - name: handovers.apps.understudy.sh
        kind: Handover
        version: v1alpha1
        resources:
          - {kind: Pod, name: "", version: v1}
      - name: noderotations.apps.understudy.sh
        kind: NodeRotation
        version: v1alpha1
        resources:
          - {kind: Node, name: "", version: v1}
