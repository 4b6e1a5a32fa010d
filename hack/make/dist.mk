##@ Ship

.PHONY: dist
dist: $(patsubst config/overlays/%,dist/understudy-%.yaml,$(wildcard config/overlays/*)) ## Write one install file per overlay into dist.

dist/understudy-%.yaml: $(KUSTOMIZE) always
	@mkdir -p $(@D)
	$(KUSTOMIZE) build config/overlays/$* --output $@

##@ Test

test: test-install

.PHONY: test-install
test-install: cluster-tools ## Check every overlay, component, sample, policy and role against a real API server.
	go test -count=1 -tags=integration ./test/install $(if $(FOCUS),-ginkgo.focus="$$FOCUS")
