package cluster

import (
	"context"
	"io"
	"net"
	"net/netip"
	"slices"
	"sync"
)

// balancer stands in for the webhook's Service: it spreads TCP connections over the ready replicas.
type balancer struct {
	listener net.Listener

	mu          sync.Mutex
	ready       []string
	routed      func(address string) bool
	turn        int
	connections map[net.Conn]string
}

func newBalancer() (*balancer, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", loopback+":0")
	if err != nil {
		return nil, err
	}
	b := &balancer{listener: listener, routed: func(string) bool { return true }, connections: map[net.Conn]string{}}
	go func() {
		for {
			connection, err := listener.Accept()
			if err != nil {
				return
			}
			go b.serve(connection)
		}
	}()
	return b, nil
}

func (b *balancer) port() int32 {
	return int32(netip.MustParseAddrPort(b.listener.Addr().String()).Port())
}

// setReady affects only new connections, as with kube-proxy.
func (b *balancer) setReady(address string, ready bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.ready = slices.DeleteFunc(b.ready, func(other string) bool { return other == address })
	if ready {
		b.ready = append(b.ready, address)
		slices.Sort(b.ready)
	}
}

// route also cuts the connections that it rules out, or the API server would go on using them.
func (b *balancer) route(routed func(address string) bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.routed = routed
	for connection, address := range b.connections {
		if !routed(address) {
			connection.Close()
		}
	}
}

func (b *balancer) assign(connection net.Conn) (address string, ok bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for range b.ready {
		b.turn++
		if address := b.ready[b.turn%len(b.ready)]; b.routed(address) {
			b.connections[connection] = address
			return address, true
		}
	}
	return "", false
}

func (b *balancer) serve(client net.Conn) {
	defer client.Close()
	address, ok := b.assign(client)
	if !ok {
		return
	}
	defer func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.connections, client)
	}()
	backend, err := new(net.Dialer).DialContext(context.Background(), "tcp", address)
	if err != nil {
		return
	}
	// An error in either direction is the end of the connection, which the other side then sees.
	go func() {
		_, _ = io.Copy(backend, client)
		backend.Close()
	}()
	_, _ = io.Copy(client, backend)
}

func (b *balancer) close() {
	b.listener.Close()
	b.route(func(string) bool { return false })
}
