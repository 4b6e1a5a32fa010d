IMAGE_SOURCE_e2e-app := test/e2e/app
E2E_IMAGES := bin/images/manager.tar bin/images/sentinel.tar bin/images/e2e-app.tar
E2E_LABELS := !bench

# $(WITH_CLUSTER) IMAGE.tar... -- COMMAND... runs a command beside a cluster with real nodes. It needs lab-tools.
WITH_CLUSTER = PATH="$(CURDIR)/bin/lab:$$PATH" E2E_APP_IMAGE=$(call image_name,e2e-app) hack/with-cluster.sh

##@ Test

# The suite is compiled first, because labcluster's network has no route to a module proxy.
.PHONY: e2e
e2e: lab-tools $(E2E_IMAGES) ## Drain real nodes under load, on E2E_KUBECONFIG=file or else on hack/labcluster. FOCUS=regexp picks specs.
	go test -c -tags=e2e -o bin/e2e.test ./test/e2e
	$(WITH_CLUSTER) $(E2E_IMAGES) -- bin/e2e.test -test.timeout=0 -ginkgo.timeout=15m -ginkgo.v -ginkgo.fail-on-empty \
		-ginkgo.label-filter='$(E2E_LABELS)' $(if $(FOCUS),-ginkgo.focus="$$FOCUS")

##@ Tools

.PHONY: lab-tools
lab-tools: cluster-tools ## Fetch the programs of hack/labcluster, other than Debian's, and link them into bin/lab.
	@mkdir -p bin/lab
	@ln -sf $(ETCD) $(addprefix $(abspath $(KUBERNETES_BIN))/,kubectl kubelet kube-proxy kube-apiserver kube-controller-manager kube-scheduler) bin/lab/
