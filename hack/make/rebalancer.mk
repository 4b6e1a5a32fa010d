# It starts no goroutine of its own, and the race detector would compile the descheduler a second time.
UNRACED_MODULES += cmd/rebalancer

##@ Build

.PHONY: rebalancer
rebalancer: ## Build bin/rebalancer.
	go -C cmd/rebalancer build -ldflags='-s -w' -o $(CURDIR)/bin/rebalancer .

# The descheduler's own code, on the rebalancer's libraries, for the specs. Only its main package is left to compile.
bin/descheduler: cmd/rebalancer/go.mod | rebalancer
	go -C cmd/rebalancer build -ldflags='-s -w' -o $(CURDIR)/$@ sigs.k8s.io/descheduler/cmd/descheduler

test-integration: rebalancer bin/descheduler

##@ Test

.PHONY: bench-rebalancer
bench-rebalancer: ## Time a pass of the rebalancer over 100 and 5,000 pods.
	TEST_BENCHMARKS=1 $(MAKE) test-integration RACE= PROCS=1 FOCUS='Timing a pass of the rebalancer'
