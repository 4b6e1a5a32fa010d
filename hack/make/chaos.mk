##@ Test

MOVES ?= 1000
SEED ?= 1

.PHONY: chaos
chaos: ## Run the chaos suite for MOVES moves, from SEED. `make test` has a short run.
	$(MAKE) test-integration PROCS=1 GINKGO_FLAGS="--label-filter=chaos --timeout=2h -v --silence-skips" SUITE_FLAGS="-chaos.seed=$(SEED) -chaos.moves=$(MOVES)"
