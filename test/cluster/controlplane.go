package cluster

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

//go:embed stages.yaml
var stages []byte

// The servers spend much of their start on garbage collection, and memory is cheaper here than time.
var serverEnv = []string{"GOGC=300"}

func (c *Cluster) startAPIServer(ctx context.Context, options Options) error {
	var etcdAddress, peerAddress, address string
	if err := c.group.reserve(ctx, &etcdAddress, &peerAddress, &address); err != nil {
		return err
	}
	if err := c.writeCredentials(address); err != nil {
		return err
	}
	etcdURL, peerURL := "http://"+etcdAddress, "http://"+peerAddress
	etcd, err := c.group.start("etcd", program("etcd"), serverEnv,
		"--data-dir=etcd", "--unsafe-no-fsync", "--log-level=warn", "--quota-backend-bytes=8589934592",
		"--heartbeat-interval=20", "--election-timeout=100",
		"--listen-client-urls="+etcdURL, "--advertise-client-urls="+etcdURL,
		"--listen-peer-urls="+peerURL, "--initial-advertise-peer-urls="+peerURL, "--initial-cluster=default="+peerURL)
	if err != nil {
		return err
	}
	if err := etcd.await(ctx, answers(etcdURL+"/readyz")); err != nil {
		return err
	}

	_, port, _ := net.SplitHostPort(address)
	server, err := c.group.start("kube-apiserver", program("kube-apiserver"), serverEnv, append([]string{
		"--etcd-servers=" + etcdURL,
		"--bind-address=" + loopback, "--advertise-address=" + loopback, "--secure-port=" + port,
		"--endpoint-reconciler-type=none", // It refuses a loopback address.
		"--tls-cert-file=tls.crt", "--tls-private-key-file=tls.key", "--token-auth-file=tokens.csv",
		"--authorization-mode=RBAC",
		"--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
		"--disable-admission-plugins=TaintNodesByCondition", // Simulated nodes are ready from the start.
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=accounts.key", "--service-account-signing-key-file=accounts.key",
		"--service-cluster-ip-range=10.96.0.0/16", "--allow-privileged",
	}, options.APIServerFlags...)...)
	if err != nil {
		return err
	}
	return server.await(ctx, func(ctx context.Context) error {
		return c.Clientset.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
	})
}

func (c *Cluster) writeCredentials(address string) error {
	certificate, key, err := cert.GenerateSelfSignedCertKey(loopback, nil, nil)
	if err != nil {
		return err
	}
	accountsKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	token, kubeconfig := rand.Text(), c.group.path("kubeconfig")
	if err := errors.Join(
		os.WriteFile(c.group.path("tls.crt"), certificate, 0o600),
		os.WriteFile(c.group.path("tls.key"), key, 0o600),
		os.WriteFile(c.group.path("accounts.key"), accountsKey, 0o600),
		os.WriteFile(c.group.path("tokens.csv"), []byte(token+",admin,admin,system:masters\n"), 0o600),
		writeKubeconfig(kubeconfig, "https://"+address, certificate, token),
	); err != nil {
		return err
	}
	c.Connection, err = Connect(kubeconfig)
	return err
}

func (c *Cluster) startControllers(ctx context.Context, options Options) error {
	kubeconfig, err := c.laggingKubeconfig(options.Lag)
	if err != nil {
		return err
	}
	common := []string{"--kubeconfig=" + kubeconfig, "--leader-elect=false", "--secure-port=0"}
	if options.QPS > 0 {
		common = append(common, fmt.Sprint("--kube-api-qps=", options.QPS), fmt.Sprint("--kube-api-burst=", 2*options.QPS))
	}
	manager, err := c.group.start("kube-controller-manager", program("kube-controller-manager"), serverEnv,
		slices.Concat(common, []string{
			"--flex-volume-plugin-dir=volume-plugins", "--root-ca-file=tls.crt",
			"--node-monitor-grace-period=8760h", // Simulated nodes send no heartbeat.
		}, options.ControllerManagerFlags)...)
	if err != nil {
		return err
	}
	if _, err := c.group.start("kube-scheduler", program("kube-scheduler"), serverEnv, common...); err != nil {
		return err
	}
	if err := os.WriteFile(c.group.path("stages.yaml"), stages, 0o600); err != nil {
		return err
	}
	managed := "--manage-all-nodes"
	if options.NoKwok {
		managed = "--manage-single-node=none"
	}
	// With Leases, kwok boots a node before its cache says that it holds the Lease, and ignores for good any pod that comes between.
	if _, err := c.group.start("kwok", program("kwok"), serverEnv, "--kubeconfig="+kubeconfig, "--config=stages.yaml",
		managed, "--node-lease-duration-seconds=0", "--node-ip="+loopback, "--cidr=10.128.0.1/10"); err != nil {
		return err
	}
	return manager.await(ctx, func(ctx context.Context) error { return c.admitsPods(ctx, "default") })
}

// admitsPods fails until the controller manager has given a namespace its service account.
func (c *Connection) admitsPods(ctx context.Context, namespace string) error {
	return c.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: "default"}, &corev1.ServiceAccount{})
}
