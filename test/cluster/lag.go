package cluster

import (
	"math/rand/v2"
	"time"

	"understudy.sh/understudy/test/cluster/apiproxy"
)

func stall(longest time.Duration) {
	if longest > 0 {
		time.Sleep(rand.N(longest))
	}
}

// laggingKubeconfig gives an administrator's access that stalls at random, for up to lag.
func (c *Cluster) laggingKubeconfig(lag time.Duration) (string, error) {
	if lag == 0 {
		return c.Kubeconfig, nil
	}
	proxy, err := apiproxy.Start(c.Config, func(_ apiproxy.Write, forward func()) error {
		// The cube keeps most writes quick, since a controller makes one after another.
		share := rand.Float64()
		time.Sleep(time.Duration(share * share * share * float64(lag)))
		forward()
		return nil
	}, func(string) { stall(lag) })
	if err != nil {
		return "", err
	}
	c.group.own(proxy)
	path := c.group.path("lagging.kubeconfig")
	return path, writeKubeconfig(path, proxy.URL(), proxy.CA(), c.Config.BearerToken)
}
