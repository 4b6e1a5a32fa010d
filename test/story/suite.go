// Package story lets Ginkgo specs about Understudy read as stories. It is made to be dot-imported.
//
// Every spec gets a Scene: a namespace, nodes a, b and c, and a watcher that fails the spec if an invariant is broken.
// Specs share one control plane and one operator, unless they are Isolated.
package story

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/format"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"understudy.sh/understudy/test/cluster"
)

var (
	lag        = flag.Duration("lag", 0, "the longest time for which the operator's watches stall, at random")
	clusterLag = flag.Duration("cluster-lag", 0, "the same for the watches and writes of Kubernetes' own controllers")
)

// Run runs a suite's specs. patience bounds each Eventually, and has to allow for a busy machine.
func Run(t *testing.T, description string, patience time.Duration) {
	t.Helper()
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	RegisterFailHandler(Fail)
	// An error's text says it all; its structure runs to pages.
	format.RegisterCustomFormatter(func(value any) (string, bool) {
		_, isError := value.(error)
		return "", isError
	})
	SetDefaultEventuallyTimeout(patience)
	SetDefaultEventuallyPollingInterval(150 * time.Millisecond)
	SetDefaultConsistentlyDuration(2 * time.Second)
	SetDefaultConsistentlyPollingInterval(150 * time.Millisecond)
	// Or an Eventually that is given the spec's context would wait for as long as the suite runs.
	EnforceDefaultTimeoutsWhenUsingContexts()
	ReportAfterSuite("Failures", repeatFailures)
	RunSpecs(t, description)
}

// shared is how Ginkgo's other processes reach the control plane and the operator that the first one runs.
type shared struct {
	Kubeconfig, MetricsAddress, Log string
}

// Suite declares the shared control plane, and returns the Scene, which is set afresh for every spec:
//
//	var cluster = Suite()
func Suite() *Scene {
	var (
		common     shared
		connection *cluster.Connection
	)
	SynchronizedBeforeSuite(startShared, func(encoded []byte) {
		Expect(json.Unmarshal(encoded, &common)).To(Succeed())
		connection = must(cluster.Connect(common.Kubeconfig))
	})

	scene := &Scene{}
	BeforeEach(func(ctx SpecContext) {
		*scene = Scene{Connection: connection, shared: common}
		if setup, ok := isolationOf(CurrentSpecReport()); ok {
			scene.isolate(ctx, setup)
		}
		scene.open(ctx)
	})
	return scene
}

func startCluster(ctx context.Context, options cluster.Options) *cluster.Cluster {
	// The rate is far above Kubernetes' default, since many specs share the controllers.
	options.QPS, options.Lag = 500, *clusterLag
	// Each change to a pod that finds the EndpointSlice controller's cache behind doubles its back-off. A burst can cost minutes.
	options.ControllerManagerFlags = slices.Concat([]string{"--endpointslice-updates-batch-period=250ms"}, options.ControllerManagerFlags)
	plane := must(cluster.Start(ctx, options))
	DeferCleanup(plane.Stop)
	return plane
}

func startShared(ctx SpecContext) []byte {
	plane := startCluster(ctx, cluster.Options{})
	// The cap is for the whole cluster, so at its default one spec could use up another's share.
	operator := plane.NewOperator(cluster.OperatorOptions{Flags: []string{"--max-optional-handovers=1000"}, Lag: *lag})
	DeferCleanup(func() error {
		operator.Stop()
		return operator.Err()
	})
	Expect(operator.Start(ctx)).To(Succeed())
	replica := must(operator.Leader(ctx))
	return must(json.Marshal(shared{Kubeconfig: plane.Kubeconfig, MetricsAddress: replica.MetricsAddress, Log: replica.LogPath()}))
}

// Setup describes an isolated spec's control plane and operator.
type Setup struct {
	Cluster  cluster.Options
	Operator cluster.OperatorOptions
	// Stopped leaves it to the spec to start the operator.
	Stopped bool
}

// SetupOption changes a Setup.
type SetupOption func(*Setup)

// Every process builds the same tree of specs, and so the same list.
var setups []Setup

// Isolated decorates a spec or a container. Each spec in it gets a control plane and an operator of its own,
// at the cost of a few seconds. Use it to control the operator, to read its counters, or to affect the whole cluster.
// The innermost one counts.
func Isolated(options ...SetupOption) Labels {
	var setup Setup
	for _, option := range options {
		option(&setup)
	}
	setups = append(setups, setup)
	return Label("isolated", setupLabel(len(setups)-1))
}

func setupLabel(index int) string { return fmt.Sprint("setup-", index) }

func isolationOf(spec SpecReport) (Setup, bool) {
	for _, label := range slices.Backward(spec.Labels()) {
		for index, setup := range setups {
			if label == setupLabel(index) {
				return setup, true
			}
		}
	}
	return Setup{}, false
}

// OperatorFlags gives the operator more flags.
func OperatorFlags(flags ...string) SetupOption {
	return func(s *Setup) { s.Operator.Flags = append(s.Operator.Flags, flags...) }
}

// OperatorReplicas runs this many replicas, in place of one.
func OperatorReplicas(n int) SetupOption { return func(s *Setup) { s.Operator.Replicas = n } }

// OperatorStopped leaves it to the spec to start the operator.
func OperatorStopped() SetupOption { return func(s *Setup) { s.Stopped = true } }

// Proxied lets the spec intercept the operator's writes.
func Proxied() SetupOption { return func(s *Setup) { s.Operator.Proxied = true } }

// Kustomization installs another folder of the repository than config/default.
func Kustomization(path string) SetupOption { return func(s *Setup) { s.Cluster.Kustomization = path } }

// CRDs installs more CRDs, from files or folders of the repository, before any controller starts.
func CRDs(paths ...string) SetupOption {
	return func(s *Setup) { s.Cluster.CRDs = append(s.Cluster.CRDs, paths...) }
}

func (s *Scene) isolate(ctx context.Context, setup Setup) {
	plane := startCluster(ctx, setup.Cluster)
	setup.Operator.Lag = *lag
	s.Connection, s.operator = plane.Connection, plane.NewOperator(setup.Operator)
	DeferCleanup(s.operator.Err)
	if !setup.Stopped {
		Expect(s.operator.Start(ctx)).To(Succeed())
	}
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}
