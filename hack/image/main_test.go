package main

import (
	"archive/tar"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	. "github.com/onsi/gomega"
)

func compile(t *testing.T, goos, goarch string) string {
	t.Helper()
	g, dir := NewWithT(t), t.TempDir()
	g.Expect(os.WriteFile(filepath.Join(dir, "main.go"), []byte("package main\nfunc main() {}\n"), 0o600)).To(Succeed())
	build := exec.CommandContext(t.Context(), "go", "build", "-o", "manager", "main.go")
	build.Dir, build.Env = dir, append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch)
	g.Expect(build.CombinedOutput()).To(BeEmpty())
	return filepath.Join(dir, "manager")
}

func TestPushServesEachPlatformItsOwnBinary(t *testing.T) {
	g := NewWithT(t)
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	tag, err := name.NewTag(server.Listener.Addr().String() + "/understudy/manager:v1")
	g.Expect(err).NotTo(HaveOccurred())
	binaries := map[string]string{"amd64": compile(t, "linux", "amd64"), "arm64": compile(t, "linux", "arm64")}

	g.Expect(push{Name: tag.String(), Binaries: []string{binaries["amd64"], binaries["arm64"]}}.Run()).To(Succeed())

	for arch, binary := range binaries {
		image, err := remote.Image(tag, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: arch}))
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(image.ConfigFile()).To(And(
			HaveField("Architecture", arch),
			HaveField("Config.User", "65532:65532"),
			HaveField("Config.Entrypoint", ConsistOf("/manager")),
		))
		want, err := os.ReadFile(filepath.Clean(binary))
		g.Expect(err).NotTo(HaveOccurred())
		files := tar.NewReader(mutate.Extract(image))
		g.Expect(files.Next()).To(HaveField("Name", "manager"))
		g.Expect(io.ReadAll(files)).To(Equal(want))
	}
}

func TestSaveRefusesABinaryThatCouldNotRun(t *testing.T) {
	err := save{Name: "registry.example/manager:v1", Binary: compile(t, "freebsd", "amd64"), Archive: filepath.Join(t.TempDir(), "image.tar")}.Run()
	NewWithT(t).Expect(err).To(MatchError(ContainSubstring("GOOS=linux")))
}
