BUNDLE_VERSION := 0.4.0
BUNDLE_REPLACES := 0.3.0
# The oldest version that upgrades straight to this one.
BUNDLE_OLDEST := 0.3.0
# operator-sdk would write the present time, and no two runs would agree.
BUNDLE_CREATED := 2027-01-02T00:00:00Z

SDK_MODULE := github.com/operator-framework/operator-sdk
OPM_MODULE := github.com/operator-framework/operator-registry
SDK_VERSION := $(call pinned,operator-sdk,$(SDK_MODULE))
OPERATOR_SDK := $(TOOLS_DIR)/operator-sdk-$(SDK_VERSION)/operator-sdk
SCORECARD_TEST := $(TOOLS_DIR)/scorecard-test-$(SDK_VERSION)/scorecard-test
OPM_VERSION := $(call pinned,operator-sdk,$(OPM_MODULE))
OPM := $(TOOLS_DIR)/opm-$(OPM_VERSION)/opm

# Their module follows the versions in our go.mod, so that client-go is compiled only once. The tag does without a C library.
fetch_sdk_tool = $(FETCH) module hack/tools/operator-sdk $(1) -tags=containers_image_openpgp

$(OPERATOR_SDK):
	@$(call fetch_sdk_tool,$(SDK_MODULE)/cmd/operator-sdk) -ldflags='-s -w $(SDK_STAMPS:%=-X $(SDK_MODULE)/internal/version.%=$(SDK_VERSION))'
SDK_STAMPS := Version GitVersion ImageVersion

$(SCORECARD_TEST):
	@$(call fetch_sdk_tool,$(SDK_MODULE)/images/scorecard-test)

$(OPM):
	@$(call fetch_sdk_tool,$(OPM_MODULE)/cmd/opm)

tools: $(OPERATOR_SDK) $(SCORECARD_TEST)

FINISH_BUNDLE = go run ./hack/bundle finish --created=$(BUNDLE_CREATED) --icon=config/manifests/icon.svg

# Writes the file-based catalog $(1) for the bundle folders $(2). $(3) has more flags for opm render.
define write_catalog
	@mkdir -p $(dir $(1))
	{ $(OPM) init understudy --default-channel=stable --icon=config/manifests/icon.svg --output=yaml; \
		go run ./hack/bundle channel $(2); $(OPM) render $(addprefix ./,$(2)) --output=yaml $(3); } >$(1)
	$(OPM) validate $(dir $(1))
endef

##@ Ship

# operator-sdk reads the webhook's port from its Service. OLM makes a Service of its own, so ours would be a spare.
.PHONY: bundle
bundle: manifests $(KUSTOMIZE) $(OPERATOR_SDK) ## Regenerate the OLM bundle and bundle.Dockerfile.
	rm -rf bundle
	$(KUSTOMIZE) build config/manifests | \
		$(OPERATOR_SDK) generate bundle --quiet --overwrite --version=$(BUNDLE_VERSION) --channels=stable --default-channel=stable
	rm bundle/manifests/understudy-webhook_v1_service.yaml
	$(FINISH_BUNDLE) --version=$(BUNDLE_VERSION) --replaces=$(BUNDLE_REPLACES) --oldest=$(BUNDLE_OLDEST) bundle

.PHONY: catalog
catalog: bundle $(OPM) ## Write a file-based catalog of the bundle, and its Dockerfile, into dist.
	rm -rf dist/catalog dist/catalog.Dockerfile
	$(call write_catalog,dist/catalog/understudy.yaml,bundle,--alpha-image-ref-template=$(call image_name,bundle))
	$(OPM) generate dockerfile dist/catalog $(patsubst %,--%-image=quay.io/operator-framework/opm:$(OPM_VERSION),base builder)

##@ Check

# operator-sdk exits with 0 after a warning.
.PHONY: validate-bundle
validate-bundle: $(OPERATOR_SDK) ## Fail if operator-sdk has an error or a warning for the bundle.
	$(OPERATOR_SDK) bundle validate ./bundle --select-optional suite=operatorframework 2>&1 | \
		awk '{ print } /level=warning/ { warned = 1 } END { exit warned }'

##@ Test

SCORECARD_IMAGE = $(shell awk '$$1 == "image:" { print $$2; exit }' config/scorecard/config.yaml)

.PHONY: scorecard
scorecard: lab-tools $(OPERATOR_SDK) $(SCORECARD_TEST) ## Run operator-sdk scorecard, on E2E_KUBECONFIG=file or else on hack/labcluster.
	E2E_NODES=1 $(WITH_CLUSTER) -- hack/scorecard.sh $(OPERATOR_SDK) $(SCORECARD_TEST) $(SCORECARD_IMAGE)

test: test-upgrade

.PHONY: test-upgrade
test-upgrade: cluster-tools build ## Upgrade the v0.3 fixture to the bundle on a local control plane, with no OLM.
	go test -count=1 -tags=integration ./test/upgrade $(if $(FOCUS),-ginkgo.focus="$$FOCUS")

IMAGE_SOURCE_v03-observer := test/upgrade/observer
OLM_IMAGES = $(addprefix bin/images/,manager.tar e2e-app.tar v03-observer.tar opm.tar)
NEXT_VERSION = $(shell awk -F. '{ print $$1 "." $$2 "." $$3 + 1 }' <<<$(BUNDLE_VERSION))

bin/images/opm.tar: $(OPM) always
	@mkdir -p $(@D)
	go -C hack/image run . save $(call image_name,opm) $(OPM) $(CURDIR)/$@

# The bundles are inside this catalog, so they need no images. The last is this one again, as the next patch version.
bin/olm/catalog/understudy.yaml: $(OPM) always
	rm -rf bin/olm && mkdir -p bin/olm
	cp -R test/upgrade/testdata/v0.3.0 bin/olm/v0.3.0
	sed -i.bak 's|image: v03-observer|image: $(call image_name,v03-observer)|' bin/olm/v0.3.0/manifests/*version.yaml
	@rm bin/olm/v0.3.0/manifests/*.bak
	cp -R bundle bin/olm/next
	$(FINISH_BUNDLE) --version=$(NEXT_VERSION) --replaces=$(BUNDLE_VERSION) --oldest=$(BUNDLE_VERSION) bin/olm/next
	$(call write_catalog,$@,bin/olm/v0.3.0 bundle bin/olm/next)

.PHONY: test-olm
test-olm: needs-olm lab-tools bundle $(OLM_IMAGES) bin/olm/catalog/understudy.yaml ## Install, upgrade and uninstall under the OLM of E2E_KUBECONFIG=file.
	go test -c -tags=e2e -o bin/olm.test ./test/upgrade/olm
	E2E_OPM_IMAGE=$(call image_name,opm) $(WITH_CLUSTER) $(OLM_IMAGES) -- \
		bin/olm.test -test.timeout=0 -ginkgo.timeout=30m -ginkgo.v -ginkgo.fail-on-empty

.PHONY: needs-olm
needs-olm:
	$(if $(E2E_KUBECONFIG),,$(error Set E2E_KUBECONFIG to the kubeconfig of a throwaway cluster that has OLM v0; see docs/olm.md))
