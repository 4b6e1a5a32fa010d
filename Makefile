SHELL := /usr/bin/env bash
.SHELLFLAGS := -euo pipefail -c
.DEFAULT_GOAL := help
.DELETE_ON_ERROR:

# Only the race detector needs cgo, and its recipes turn it on.
export CGO_ENABLED := 0

# The other files use the variables of this one.
include hack/make/tools.mk

# Every build tag in the tree, so that vet and lint see all the code.
BUILD_TAGS = $(shell grep -rhs --include='*.go' '^//go:build [a-z0-9]*$$' test | cut -d' ' -f2 | sort -u | paste -sd, -)
# Modules with code of ours. Those under hack/tools only pin a program.
MODULES = . $(patsubst %/go.mod,%,$(wildcard cmd/*/go.mod))
# Folders that may hold kubebuilder markers.
MARKED = $(foreach dir,$(wildcard api controllers internal webhooks),paths=./$(dir)/...)

##@ Build

.PHONY: help
help: ## List the targets.
	@awk 'BEGIN { FS = ":.*## "; print "Usage: make <target>" } \
		/^##@ / { section = substr($$0, 5); if (!(section in text)) { order[++n] = section; text[section] = "" } } \
		/^[a-zA-Z0-9_-]+:.*## / { text[section] = text[section] sprintf("  %-20s %s\n", $$1, $$2) } \
		END { for (i = 1; i <= n; i++) printf "\n%s\n%s", order[i], text[order[i]] }' $(MAKEFILE_LIST)

.PHONY: build
build: ## Build bin/manager.
	go build -o bin/manager ./cmd

.PHONY: generate
generate: $(CONTROLLER_GEN) ## Regenerate the DeepCopy methods.
	$(CONTROLLER_GEN) object paths=./api/...

.PHONY: manifests
manifests: $(CONTROLLER_GEN) ## Regenerate the CRDs, the role and the webhook configuration from their markers.
	$(CONTROLLER_GEN) crd rbac:roleName=manager webhook $(MARKED) output:crd:artifacts:config=config/crd/bases

.PHONY: tidy
tidy: ## Tidy every go.mod.
	for module in $(MODULES); do go -C $$module mod tidy; done

##@ Check

.PHONY: fmt
fmt: $(GOLANGCI_LINT) ## Format the code.
	for module in $(MODULES); do (cd $$module && $(GOLANGCI_LINT) fmt); done

.PHONY: vet
vet: ## Run go vet.
	for module in $(MODULES); do go -C $$module vet -tags='$(BUILD_TAGS)' ./...; done

# One cache for each clone: a shared one returns findings under another clone's paths, which no exclusion matches.
export GOLANGCI_LINT_CACHE ?= $(CURDIR)/bin/lint-cache

.PHONY: lint
lint: $(GOLANGCI_LINT) ## Run golangci-lint. PACKAGES=./api/... narrows it.
	for module in $(if $(PACKAGES),.,$(MODULES)); do \
		(cd $$module && $(GOLANGCI_LINT) run --allow-serial-runners --build-tags='$(BUILD_TAGS)' $(PACKAGES)); \
	done

.PHONY: verify
verify: ## Fail if a generated file or a go.mod is out of date.
	hack/unchanged-by.sh $(MAKE) --no-print-directory generate manifests api-docs bundle
	for module in $(MODULES); do go -C $$module mod tidy -diff; done

include $(filter-out hack/make/tools.mk,$(wildcard hack/make/*.mk))
