test-integration: bin/sentinel

bin/sentinel: always
	$(GO_RACE) build $(RACE) -o $@ ./cmd/sentinel

##@ Test

.PHONY: bench-sentinel
bench-sentinel: ## Measure the sentinel's memory, and its time from a mock's notice to the taint.
	TEST_BENCHMARKS=1 $(MAKE) test-integration RACE= PROCS=1 FOCUS='The sentinel is timed' GINKGO_FLAGS=-v
