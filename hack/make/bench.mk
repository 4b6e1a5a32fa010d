##@ Test

.PHONY: bench
bench: cluster-tools build ## Measure Understudy beside a baseline. ARGS=--help lists the scenarios and options.
	@go build -o bin/ ./cmd/kubectl-understudy ./test/bench
	@exec bin/bench $(ARGS)

.PHONY: bench-nodes
bench-nodes: ## Count the requests that moves and rolling updates lose, on real nodes like make e2e.
	$(MAKE) e2e E2E_LABELS=bench
