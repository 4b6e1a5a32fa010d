##@ Test

.PHONY: bench
bench: cluster-tools build ## Measure Understudy beside a baseline. ARGS=--help lists the scenarios and options.
	@go build -o bin/ ./cmd/kubectl-understudy ./test/bench
	@exec bin/bench $(ARGS)
