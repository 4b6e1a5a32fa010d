// Command observer stands for v0.3's operator in upgrade tests. It serves v0.3's webhook, and does nothing else.
package main

import (
	"log"
	"net/http"
	"time"

	"understudy.sh/understudy/test/v03"
)

const certificates = "/tmp/k8s-webhook-server/serving-certs/"

func main() {
	http.HandleFunc("POST /observe-eviction", v03.Admit)
	server := &http.Server{Addr: ":9443", ReadHeaderTimeout: 10 * time.Second}
	log.Fatal(server.ListenAndServeTLS(certificates+"tls.crt", certificates+"tls.key"))
}
