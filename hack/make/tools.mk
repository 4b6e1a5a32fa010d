# Pinned programs. Each has its version in its path, so every clone of one user shares them.

# The version of module $(2) in hack/tools/$(1).
pinned = $(shell awk '$$1 == "$(2)" { print $$2 }' hack/tools/$(1)/go.mod)

KUBERNETES_VERSION ?= 1.34.3
CONTROLLER_GEN_VERSION := v0.23.0
GOLANGCI_LINT_VERSION := v2.16.0
KUSTOMIZE_VERSION := 5.8.1
KWOK_VERSION := $(call pinned,kwok,sigs.k8s.io/kwok)
ETCD_VERSION := $(call pinned,etcd,go.etcd.io/etcd/server/v3)

TOOLS_DIR ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/understudy/tools
override TOOLS_DIR := $(abspath $(TOOLS_DIR))
# conda-forge has ready-made builds. Set MICROMAMBA= to do without them.
MICROMAMBA ?= $(shell command -v micromamba)

CONTROLLER_GEN := $(TOOLS_DIR)/controller-gen-$(CONTROLLER_GEN_VERSION)/controller-gen
ETCD := $(TOOLS_DIR)/etcd-$(ETCD_VERSION)/etcd
GOLANGCI_LINT := $(TOOLS_DIR)/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint
KUSTOMIZE := $(TOOLS_DIR)/kustomize-$(KUSTOMIZE_VERSION)/kustomize
KWOK := $(TOOLS_DIR)/kwok-$(KWOK_VERSION)/kwok
# kube-apiserver, kube-controller-manager, kube-scheduler, kube-proxy, kubelet and kubectl.
KUBERNETES_BIN ?= $(TOOLS_DIR)/kubernetes-$(KUBERNETES_VERSION)
KUBECTL := $(KUBERNETES_BIN)/kubectl

FETCH = MICROMAMBA='$(MICROMAMBA)' hack/fetch-tool.sh $(@D)

$(CONTROLLER_GEN):
	@$(FETCH) go sigs.k8s.io/controller-tools/cmd/controller-gen@$(CONTROLLER_GEN_VERSION)

# Its module follows the versions in our go.mod, so that client-go is compiled only once.
$(KWOK):
	@$(FETCH) module hack/tools/kwok sigs.k8s.io/kwok/cmd/kwok

# etcd's go.mod has replace directives, which go install refuses.
$(ETCD):
	@$(FETCH) module hack/tools/etcd go.etcd.io/etcd/server/v3

# It reads no Go newer than the one that built it, which rules out conda-forge's build.
$(GOLANGCI_LINT):
	@$(FETCH) go github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)

ifneq ($(MICROMAMBA),)
$(KUSTOMIZE):
	@$(FETCH) conda kustomize=$(KUSTOMIZE_VERSION)
else
$(KUSTOMIZE):
	@$(FETCH) go sigs.k8s.io/kustomize/kustomize/v5@v$(KUSTOMIZE_VERSION)
endif

$(KUBECTL):
	@$(FETCH) kubernetes $(KUBERNETES_VERSION)

##@ Tools

.PHONY: tools
tools: cluster-tools $(CONTROLLER_GEN) $(GOLANGCI_LINT) $(KUSTOMIZE) ## Fetch every pinned program now. Other targets fetch what they need.

# Tests look here, so that a plain go test works too.
.PHONY: cluster-tools
cluster-tools: $(KUBECTL) $(ETCD) $(KWOK) ## Fetch the local control plane's programs and link them into bin/cluster.
	@mkdir -p bin/cluster
	@ln -sf $^ $(addprefix $(abspath $(KUBERNETES_BIN))/kube-,apiserver controller-manager scheduler) bin/cluster/
