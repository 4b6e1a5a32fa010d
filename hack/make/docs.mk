CRD_REF_DOCS_VERSION := v0.3.0
CRD_REF_DOCS := $(TOOLS_DIR)/crd-ref-docs-$(CRD_REF_DOCS_VERSION)/crd-ref-docs

$(CRD_REF_DOCS):
	@$(FETCH) go github.com/elastic/crd-ref-docs@$(CRD_REF_DOCS_VERSION)

##@ Build

# A marker with no value would be printed with an empty one.
.PHONY: api-docs
api-docs: $(CRD_REF_DOCS) ## Regenerate docs/api.md from the types.
	$(CRD_REF_DOCS) --log-level=error --source-path=api --config=hack/api-docs.yaml --renderer=markdown --output-path=docs/api.md
	sed -i.bak 's/: \\{\\}//g' docs/api.md && rm docs/api.md.bak
