MODULES += hack/image

# One image per binary: the manager, and each folder under cmd that config/image names.
IMAGES ?= manager $(filter $(notdir $(wildcard cmd/*)),$(shell awk '$$2 == "name:" { print $$3 }' config/image/kustomization.yaml))
# The full name of image $(1). Test images are named after the manager's.
image_name = $(or $(call configured_image,$(1)),$(subst /manager:,/$(1):,$(call configured_image,manager)))
configured_image = $(shell awk '$$2 == "name:" { this = $$3 == "$(1)" } \
	this && $$1 == "newName:" { name = $$2 } this && $$1 == "newTag:" { print name ":" $$2 }' config/image/kustomization.yaml | tr -d '"')
# The main package of image $(1). Set IMAGE_SOURCE_<name> for one outside cmd.
image_source = $(or $(IMAGE_SOURCE_$(1)),cmd/$(1))
IMAGE_SOURCE_manager := cmd

ARCH ?= $(shell go env GOARCH)
PUSH_ARCHS ?= amd64 arm64

# Builds binary $(1) for architecture $(2). The Dockerfile has the same flags.
build_for_image = GOOS=linux GOARCH=$(2) go -C $(call image_source,$(1)) build -ldflags='-s -w' -o $(CURDIR)/bin/linux-$(2)/$(1) .

##@ Ship

.PHONY: image
image: $(IMAGES:%=bin/images/%.tar) ## Build the images into bin/images, without Docker. IMAGES=manager builds one.

bin/images/%.tar: always
	@mkdir -p $(@D)
	$(call build_for_image,$*,$(ARCH))
	go -C hack/image run . save $(call image_name,$*) $(CURDIR)/bin/linux-$(ARCH)/$* $(CURDIR)/$@

.PHONY: push
push: $(IMAGES:%=push-%) ## Build the images for amd64 and arm64 and push them.

push-%: always
	$(if $(filter registry.example/%,$(call image_name,$*)),$(error Name your registry first: make set-image REGISTRY=ghcr.io/you/understudy))
	for arch in $(PUSH_ARCHS); do $(call build_for_image,$*,$$arch); done
	go -C hack/image run . push $(call image_name,$*) $(PUSH_ARCHS:%=$(CURDIR)/bin/linux-%/$*)

.PHONY: set-image
set-image: ## Point every manifest and target at REGISTRY=ghcr.io/you/understudy, or at TAG=v1, or both.
	$(if $(REGISTRY)$(TAG),,$(error Set REGISTRY, TAG or both))
	sed -i.bak $(if $(REGISTRY),-e 's|newName: .*/|newName: $(patsubst %/,%,$(strip $(REGISTRY)))/|') \
		$(if $(TAG),-e 's|newTag: .*|newTag: "$(strip $(TAG))"|') config/image/kustomization.yaml
	@rm config/image/kustomization.yaml.bak

# Go knows better than make what is stale.
.PHONY: always
always:
