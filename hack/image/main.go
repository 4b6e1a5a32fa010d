// Command image wraps a static binary as a container image, with no daemon and no base image.
package main

import (
	"archive/tar"
	"bytes"
	"debug/buildinfo"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"

	"github.com/alecthomas/kong"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// user is numeric, or the kubelet could not verify runAsNonRoot. The Dockerfile has the same.
const user = "65532:65532"

func main() {
	var cli struct {
		Save save `cmd:"" help:"Write an archive for docker load, kind load image-archive or ctr images import."`
		Push push `cmd:"" help:"Push one image for all the binaries' platforms, with the credentials of docker login."`
	}
	command := kong.Parse(&cli)
	command.FatalIfErrorf(command.Run())
}

type save struct {
	Name    string `arg:"" help:"The image's name and tag."`
	Binary  string `arg:"" type:"existingfile"`
	Archive string `arg:"" type:"path"`
}

func (s save) Run() error {
	tag, err := name.NewTag(s.Name)
	if err != nil {
		return err
	}
	image, _, err := wrap(s.Binary)
	if err != nil {
		return err
	}
	return tarball.WriteToFile(s.Archive, tag, image)
}

type push struct {
	Name     string   `arg:"" help:"The image's name and tag."`
	Binaries []string `arg:"" type:"existingfile"`
}

func (p push) Run() error {
	tag, err := name.NewTag(p.Name)
	if err != nil {
		return err
	}
	index := mutate.IndexMediaType(empty.Index, types.DockerManifestList)
	for _, binary := range p.Binaries {
		image, platform, err := wrap(binary)
		if err != nil {
			return err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Platform: platform})
	}
	return remote.WriteIndex(tag, index, remote.WithAuthFromKeychain(authn.DefaultKeychain))
}

// wrap returns an image whose only file, and entrypoint, is the binary.
func wrap(binary string) (v1.Image, *v1.Platform, error) {
	platform, err := platformOf(binary)
	if err != nil {
		return nil, nil, err
	}
	layer, err := layerOf(binary)
	if err != nil {
		return nil, nil, err
	}
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS:           platform.OS,
		Architecture: platform.Architecture,
		RootFS:       v1.RootFS{Type: "layers"},
		Config:       v1.Config{User: user, Entrypoint: []string{"/" + filepath.Base(binary)}},
	})
	if err != nil {
		return nil, nil, err
	}
	image, err := mutate.AppendLayers(base, layer)
	return image, platform, err
}

func platformOf(binary string) (*v1.Platform, error) {
	info, err := buildinfo.ReadFile(binary)
	if err != nil {
		return nil, err
	}
	for _, needed := range []debug.BuildSetting{{Key: "GOOS", Value: "linux"}, {Key: "CGO_ENABLED", Value: "0"}} {
		if !slices.Contains(info.Settings, needed) {
			return nil, fmt.Errorf("%s cannot run in an empty image: build it with %s=%s", binary, needed.Key, needed.Value)
		}
	}
	arch := slices.IndexFunc(info.Settings, func(s debug.BuildSetting) bool { return s.Key == "GOARCH" })
	return &v1.Platform{OS: "linux", Architecture: info.Settings[arch].Value}, nil
}

func layerOf(binary string) (v1.Layer, error) {
	content, err := os.ReadFile(filepath.Clean(binary))
	if err != nil {
		return nil, err
	}
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	if err := writer.WriteHeader(&tar.Header{Name: filepath.Base(binary), Mode: 0o555, Size: int64(len(content))}); err != nil {
		return nil, err
	}
	if _, err := writer.Write(content); err != nil {
		return nil, err
	}
	if err := writer.Close(); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithCompressedCaching)
}
