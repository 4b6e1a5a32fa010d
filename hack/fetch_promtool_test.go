package hack_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"runtime"
	"testing"
	"testing/fstest"

	. "github.com/onsi/gomega"
)

// fetchPromtool runs make against an imitation of Prometheus's release downloads, whose archive has some bytes added.
func fetchPromtool(t *testing.T, added string) (program, output string, err error) {
	t.Helper()
	g, name := NewWithT(t), "prometheus-1.2.3."+runtime.GOOS+"-"+runtime.GOARCH
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipped)
	g.Expect(files.AddFS(fstest.MapFS{name + "/promtool": {Data: []byte("promtool"), Mode: 0o755}})).To(Succeed())
	g.Expect(files.Close()).To(Succeed())
	g.Expect(zipped.Close()).To(Succeed())
	server := httptest.NewServer(http.FileServerFS(fstest.MapFS{
		"v1.2.3/" + name + ".tar.gz": {Data: []byte(archive.String() + added)},
		"v1.2.3/sha256sums.txt":      {Data: fmt.Appendf(nil, "%x  another.tar.gz\n%x  %s.tar.gz\n", sha256.Sum256(nil), sha256.Sum256(archive.Bytes()), name)},
	}))
	defer server.Close()

	program = t.TempDir() + "/tool/promtool"
	output, err = runMake(t, nil, "APT=", "PROMETHEUS_VERSION=1.2.3", "PROMETHEUS_RELEASES="+server.URL, "PROMTOOL="+program, program)
	return program, output, err
}

func TestFetchesPromtoolFromARelease(t *testing.T) {
	g := NewWithT(t)
	program, output, err := fetchPromtool(t, "")
	g.Expect(err).NotTo(HaveOccurred(), output)
	g.Expect(exec.LookPath(program)).To(Equal(program))
}

func TestRefusesAChangedPrometheusRelease(t *testing.T) {
	g := NewWithT(t)
	program, output, err := fetchPromtool(t, "changed")
	g.Expect(err).To(HaveOccurred())
	g.Expect(output).To(ContainSubstring("has the SHA-256"))
	g.Expect(program).NotTo(BeAnExistingFile())
}
