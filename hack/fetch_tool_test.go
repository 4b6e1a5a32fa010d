package hack_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// releases imitates the Kubernetes release downloads. A program's content is its name, unless it is tampered with.
func releases(t *testing.T, tampered, missing string) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		folder, file := path.Split(r.URL.Path)
		program, checksum := strings.CutSuffix(file, ".sha256")
		switch {
		case folder != "/v1.2.3/bin/linux/"+runtime.GOARCH+"/" || file == missing:
			http.NotFound(w, r)
		case checksum:
			fmt.Fprintf(w, "%x", sha256.Sum256([]byte(program)))
		case program == tampered:
			fmt.Fprint(w, "something else")
		default:
			fmt.Fprint(w, program)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func fetch(t *testing.T, url string, env ...string) (tools, output string, err error) {
	t.Helper()
	tools = t.TempDir()
	output, err = runMake(t, env, "MICROMAMBA=", "TOOLS_DIR="+tools, "KUBERNETES_VERSION=1.2.3",
		"KUBERNETES_BIN="+tools+"/kubernetes", "KUBERNETES_RELEASES="+url, tools+"/kubernetes/kubectl")
	return tools, output, err
}

// runMake runs the repository's Makefile, without the flags of any make that runs this test.
func runMake(t *testing.T, env []string, args ...string) (output string, err error) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "make", append([]string{"-C", ".."}, args...)...)
	cmd.Env = append(append(os.Environ(), "MAKEFLAGS="), env...)
	combined, err := cmd.CombinedOutput()
	return string(combined), err
}

func linuxOnly(t *testing.T) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("Kubernetes releases its servers for Linux only")
	}
}

func TestFetchesKubernetesReleases(t *testing.T) {
	linuxOnly(t)
	g := NewWithT(t)

	tools, output, err := fetch(t, releases(t, "", ""))

	g.Expect(err).NotTo(HaveOccurred(), output)
	g.Expect(os.ReadDir(tools)).To(HaveLen(1))
	for _, program := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"} {
		file := filepath.Join(tools, "kubernetes", program)
		g.Expect(os.ReadFile(file)).To(BeEquivalentTo(program))
		g.Expect(exec.LookPath(file)).To(Equal(file))
	}
}

func TestKeepsNothingOfABadDownload(t *testing.T) {
	linuxOnly(t)
	for name, bad := range map[string]struct{ tampered, missing, complaint string }{
		"wrong checksum": {tampered: "kube-controller-manager", complaint: "kube-controller-manager has the SHA-256"},
		"no checksum":    {missing: "kube-apiserver.sha256", complaint: "kube-apiserver.sha256: 404"},
		"no program":     {missing: "kube-apiserver", complaint: "kube-apiserver: 404"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)

			tools, output, err := fetch(t, releases(t, bad.tampered, bad.missing))

			g.Expect(err).To(HaveOccurred())
			g.Expect(output).To(ContainSubstring(bad.complaint))
			g.Expect(os.ReadDir(tools)).To(BeEmpty())
		})
	}
}

func TestSaysWhatToDoOnMacOS(t *testing.T) {
	g := NewWithT(t)
	shims := t.TempDir()
	g.Expect(os.WriteFile(filepath.Join(shims, "go"), []byte("#!/bin/sh\necho darwin\n"), 0o700)).To(Succeed())

	_, output, err := fetch(t, releases(t, "", ""), "PATH="+shims+":"+os.Getenv("PATH"))

	g.Expect(err).To(HaveOccurred())
	g.Expect(output).To(And(ContainSubstring("for Linux only"), ContainSubstring("KUBERNETES_BIN")))
}
