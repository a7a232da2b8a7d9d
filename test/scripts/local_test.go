package scripts

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/spraycan/spraycan/test/upstream"
)

func init() {
	register(map[string]command{
		"image-dir": {run: (*script).imageDir, minArgs: 3},
		"deb":       {run: (*script).deb, minArgs: 4},
	})
}

func (s *script) imageDir(args []string) {
	platform, err := v1.ParsePlatform(args[1])
	s.Check(err)
	config := &v1.ConfigFile{OS: platform.OS, Architecture: platform.Architecture, RootFS: v1.RootFS{Type: "layers"}}
	var layers []v1.Layer
	for _, arg := range args[2:] {
		if strings.Contains(arg, "=") {
			config.Config.Env = append(config.Config.Env, arg)
			continue
		}
		packed := upstream.Tarball(s.filesIn(arg))
		layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) {
			return io.NopCloser(bytes.NewReader(packed)), nil
		})
		s.Check(err)
		layers = append(layers, layer)
	}
	image, err := mutate.ConfigFile(empty.Image, config)
	s.Check(err)
	for _, layer := range layers {
		image, err = mutate.Append(image, mutate.Addendum{Layer: layer, MediaType: "application/vnd.oci.image.layer.v1.tar+gzip"})
		s.Check(err)
	}
	image = mutate.MediaType(image, "application/vnd.oci.image.manifest.v1+json")
	image = mutate.ConfigMediaType(image, "application/vnd.oci.image.config.v1+json")
	s.Check(os.RemoveAll(s.MkAbs(args[0])))
	_, err = layout.Write(s.MkAbs(args[0]), mutate.AppendManifests(empty.Index, mutate.IndexAddendum{Add: image}))
	s.Check(err)
}

func (s *script) deb(args []string) {
	file := args[0]
	root := strings.TrimSuffix(filepath.Base(file), ".deb") + ".root"
	control := "Package: " + args[1] + "\nVersion: " + args[2] + "\nArchitecture: " + args[3] +
		"\nMaintainer: us\nDescription: our own\n"
	if len(args) > 4 {
		control += "Depends: " + strings.Join(args[4:], ", ") + "\n"
	}
	s.writeFile(root+"/DEBIAN/control", control)
	s.Check(os.Chmod(s.MkAbs(root+"/DEBIAN"), 0o755))
	s.run(0, "dpkg-deb", "--root-owner-group", "--build", root, file)
}
