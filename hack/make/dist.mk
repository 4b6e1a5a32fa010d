##@ Ship

.PHONY: dist
dist: $(patsubst config/overlays/%,dist/understudy-%.yaml,$(wildcard config/overlays/*)) ## Write one install file per overlay into dist.

dist/understudy-%.yaml: $(KUSTOMIZE) always
	@mkdir -p $(@D)
	$(KUSTOMIZE) build config/overlays/$* --output $@
