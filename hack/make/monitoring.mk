# conda-forge's prometheus lacks promtool. It comes from the distribution where there is apt, and otherwise, or with APT=, from a release.
APT ?= $(shell command -v apt-get)
PROMETHEUS_VERSION := 3.5.0
PROMTOOL ?= $(TOOLS_DIR)/promtool-$(if $(APT),apt,$(PROMETHEUS_VERSION))/promtool

$(PROMTOOL):
	@$(FETCH) $(if $(APT),debian promtool promtool prometheus,prometheus $(PROMETHEUS_VERSION))

tools: $(PROMTOOL)
test: test-alerts

##@ Test

.PHONY: test-alerts
test-alerts: $(PROMTOOL) ## Test the alerts and the dashboard's queries with promtool.
	PROMTOOL=$(abspath $(PROMTOOL)) go test -count=1 -tags=promtool ./test/monitoring
