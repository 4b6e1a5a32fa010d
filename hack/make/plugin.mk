PLUGIN_PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
PLUGIN_VERSION ?= $(lastword $(subst :, ,$(call configured_image,manager)))
# Where you will publish the archives. Until then, krew installs them with --archive.
PLUGIN_URL ?= file://$(CURDIR)/dist/krew

##@ Build

.PHONY: plugin
plugin: ## Build bin/kubectl-understudy.
	go build -o bin/kubectl-understudy ./cmd/kubectl-understudy

##@ Ship

.PHONY: krew
krew: ## Write the plugin's archives and its krew manifest into dist/krew. PLUGIN_URL says where they will be.
	hack/krew/package.sh dist/krew '$(PLUGIN_VERSION)' '$(PLUGIN_URL)' $(PLUGIN_PLATFORMS)
