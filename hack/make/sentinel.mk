test-integration: bin/sentinel

bin/sentinel: always
	$(GO_RACE) build $(RACE) -o $@ ./cmd/sentinel
