# The race detector needs a C compiler. RACE= runs without it.
RACE ?= -race
GO_RACE = CGO_ENABLED=$(if $(RACE),1,0) go
GINKGO = $(GO_RACE) run $(RACE) github.com/onsi/ginkgo/v2/ginkgo $(RACE) --fail-on-empty --silence-skips $(if $(MAKE_TERMOUT),,--no-color)
# Property tests draw the same cases every time. RAPID_SEED=0 draws new ones.
export RAPID_SEED ?= 1
# Specs mostly wait, so more run at once than there are cores. On two, more than this only starve each other.
PROCS ?= 5

##@ Test

.PHONY: test
test: test-unit test-integration ## Run the unit and integration suites, with the race detector.

.PHONY: test-unit
test-unit: ## Run the tests that need no cluster.
	for module in $(filter-out $(UNRACED_MODULES),$(MODULES)); do $(GO_RACE) -C $$module test $(RACE) ./...; done
	for module in $(UNRACED_MODULES); do go -C $$module test -vet=off ./...; done

.PHONY: test-integration
test-integration: cluster-tools ## Run the specs on a local control plane. FOCUS=regexp picks some.
	$(GO_RACE) build $(RACE) -o bin/manager$(RACE) ./cmd
	TEST_MANAGER=bin/manager$(RACE) $(GINKGO) --tags=integration --procs=$(PROCS) --randomize-all --timeout=30m \
		$(if $(FOCUS),--focus="$$FOCUS") $(GINKGO_FLAGS) ./test/integration -- $(SUITE_FLAGS)

.PHONY: demo
demo: cluster-tools build ## Drain a node twice, without and with Understudy, and compare.
	@go build -o bin/demo ./test/demo
	@exec bin/demo

.PHONY: cluster
cluster: cluster-tools build ## Run a local control plane with the operator, until Ctrl-C. ARGS=--help lists the options.
	@go build -o bin/local-cluster ./test/cluster/cmd
	@exec bin/local-cluster $(ARGS)
