//go:build integration

package integration_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"understudy.sh/understudy/api/v1alpha1"
	"understudy.sh/understudy/test/metadata"
	. "understudy.sh/understudy/test/story"
)

// computeEngine is a mock with one instance. It names each operation after its request's ID, so that a repeat makes no new one.
type computeEngine struct {
	mu        sync.Mutex
	forbidden bool
	// states has the status, and any error, of each operation.
	states map[string]string
}

func (c *computeEngine) change(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
}

func (c *computeEngine) handler() http.Handler {
	const zone = "/compute/v1/projects/shop/zones/europe-west1-b"
	answer := func(w http.ResponseWriter, r *http.Request, name string) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.forbidden || r.Header.Get("Authorization") != "Bearer "+metadata.GoogleToken {
			http.Error(w, `{"error":{"code":403,"message":"Required 'compute.instances.delete' permission"}}`, http.StatusForbidden)
			return
		}
		if c.states[name] == "" {
			c.states[name] = `"status":"RUNNING"`
		}
		fmt.Fprintf(w, `{"kind":"compute#operation","name":%q,%s}`, name, c.states[name])
	}
	routes := http.NewServeMux()
	routes.HandleFunc("DELETE "+zone+"/instances/pool-1", func(w http.ResponseWriter, r *http.Request) { answer(w, r, "operation-"+r.FormValue("requestId")) })
	routes.HandleFunc("GET "+zone+"/operations/{name}", func(w http.ResponseWriter, r *http.Request) { answer(w, r, r.PathValue("name")) })
	return routes
}

var _ = Describe("Deleting a retired node's Compute Engine instance", Isolated(OperatorStopped()), func() {
	var compute *computeEngine
	awaitOperation := func(ctx SpecContext, other string) string {
		GinkgoHelper()
		Eventually(ctx, theRotation).Should(HaveField("Status.Retiring", And(Not(BeNil()), HaveField("Operation", Not(BeElementOf("", other))))))
		return theRotation(ctx).Status.Retiring.Operation
	}

	BeforeEach(func(ctx SpecContext) {
		install(ctx, "config/components/node-removal/rbac.yaml")
		compute = &computeEngine{states: map[string]string{}}
		credentials, api := metadata.Start(), httptest.NewServer(compute.handler())
		DeferCleanup(credentials.Stop)
		DeferCleanup(api.Close)
		// Google's library looks in these three places, and so finds only the mock.
		cluster.Operator().Options.Env = []string{
			"GOOGLE_APPLICATION_CREDENTIALS=", "HOME=" + GinkgoT().TempDir(), "GCE_METADATA_HOST=" + credentials.URL.Host,
		}
		cluster.Operator().Options.Flags = []string{"--gce-endpoint=" + api.URL}
		Expect(cluster.Operator().Start(ctx)).To(Succeed())
		node := cluster.Node("a")
		cluster.Update(ctx, node, func() { node.Spec.ProviderID = "gce://shop/europe-west1-b/pool-1" })
		joinPool(ctx, "a")
	})

	It("keeps the Node through a refusal, an operation that fails and a restart, until one succeeds", func(ctx SpecContext) {
		compute.change(func() { compute.forbidden = true })
		rotate(ctx, overdue, removal(v1alpha1.RemovalDeleteGCEInstance))
		Eventually(ctx, theRotation).Should(haveStopped("RemovalFailed", Saying("compute.instances.delete")))

		compute.change(func() { compute.forbidden = false })
		first := awaitOperation(ctx, "")
		Expect(theRotation(ctx)).To(beRotating("Retiring", Saying("its instance is being deleted")))
		compute.change(func() {
			compute.states[first] = `"status":"DONE","error":{"errors":[{"code":"INTERNAL_ERROR","message":"Internal error"}]}`
		})
		Expect(cluster.Operator().Roll(ctx)).To(Succeed())

		second := awaitOperation(ctx, first)
		Expect(theRotation(ctx)).To(haveStopped("RemovalFailed", Saying("Internal error")))
		Expect(readNode("a")(ctx)).To(beCordoned())
		compute.change(func() { compute.states[second] = `"status":"DONE"` })
		Eventually(ctx, nodeIsGone("a")).Should(BeTrue())
		compute.change(func() { Expect(compute.states).To(HaveLen(2)) })
	})

	It("does not open the node to pods again if the rotation is suspended meanwhile", func(ctx SpecContext) {
		rotate(ctx, overdue, removal(v1alpha1.RemovalDeleteGCEInstance))
		awaitOperation(ctx, "")
		changeRotation(ctx, func(spec *v1alpha1.NodeRotationSpec) { spec.Suspend = true })
		Eventually(ctx, nodeIsGone("a")).Should(BeTrue())
	})

	It("nor if it is deleted", func(ctx SpecContext) {
		rotate(ctx, overdue, removal(v1alpha1.RemovalDeleteGCEInstance))
		awaitOperation(ctx, "")
		Eventually(ctx, readNode("a")).ShouldNot(HaveField("Annotations", HaveKey(v1alpha1.AnnotationCordoned)))
		cluster.Delete(ctx, theRotation(ctx))
		Eventually(ctx, cluster.Leftovers).Should(BeEmpty())
		Expect(readNode("a")(ctx)).To(beCordoned())
	})
})
