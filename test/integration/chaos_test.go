//go:build integration

package integration_test

import (
	"flag"

	. "github.com/onsi/ginkgo/v2"

	"understudy.sh/understudy/test/chaos"
	. "understudy.sh/understudy/test/story"
)

var (
	chaosSeed  = flag.Uint64("chaos.seed", 1, "the seed of the chaos run")
	chaosMoves = flag.Int("chaos.moves", 50, "how many moves the chaos run goes on for")
)

var _ = It("Chaos costs no endpoint, leaves no stray pod and holds nothing past its deadline",
	Label("chaos"), Isolated(Proxied(), OperatorReplicas(2)), func(ctx SpecContext) {
		AddReportEntry("Chaos", chaos.Run(ctx, cluster, *chaosSeed, *chaosMoves).String())
	})
