package main

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/gzips"
)

// release says which of conda-forge's Kubernetes programs travel, and how.
type release struct {
	// Each of images is one layer, with the program and then so many bytes of noise.
	images, files []string
	producer      gzips.Producer
	level         int
	noise         int64
}

func (r release) String() string {
	names := strings.Join(slices.Concat(r.images, r.files), ", ")
	if len(r.images) == 0 {
		return names
	}
	return fmt.Sprintf("%s (%s at level %d)", names, r.producer.Name, r.level)
}

// program returns the path of one of conda-forge's programs.
func (b *bench) program(name, version string) (string, error) {
	prefix := filepath.Join(b.kept, version)
	path := filepath.Join(prefix, "bin", name)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	argv := []string{"micromamba", "create", "--yes", "--quiet", "--prefix", prefix,
		"--override-channels", "--channel=conda-forge", "kubernetes-server=" + version}
	if out, err := exec.CommandContext(b.ctx, argv[0], argv[1:]...).CombinedOutput(); err != nil {
		return "", failure(argv, err, out)
	}
	return path, nil
}

// layer returns the path of a program's layer.
func (b *bench) layer(r release, name, version string) (string, error) {
	program, err := b.program(name, version)
	if err != nil {
		return "", err
	}
	path := filepath.Join(b.kept, fmt.Sprintf("%s-%s-%s-%d-%d.tar.gz", name, version, r.producer.Name, r.level, r.noise))
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	text, w := io.Pipe()
	defer text.Close()
	go func() { w.CloseWithError(writeLayer(w, program, r.noise)) }()
	return path, fileio.WriteLargeAtomic(path, 0o644, func(w io.Writer) error {
		return r.producer.Compress(w, text, r.level)
	})
}

func writeLayer(w io.Writer, program string, noise int64) error {
	content, err := os.ReadFile(program)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(w)
	err = archive.WriteHeader(&tar.Header{Name: filepath.Base(program), Mode: 0o755, Size: int64(len(content)) + noise})
	if err != nil {
		return err
	}
	_, programErr := archive.Write(content)
	_, noiseErr := io.CopyN(archive, rand.NewChaCha8([32]byte{}), noise)
	return errors.Join(programErr, noiseErr, archive.Close())
}

func blobOf(path string) (*blob, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	sum := store.NewDigester()
	size, err := io.Copy(sum, file)
	return &blob{Blob: sum.Blob(), file: path, length: size}, err
}

// publishRelease serves a version, and writes its spec into "work". It returns the size of its layers.
func (b *bench) publishRelease(r release, version string) (layers float64, err error) {
	var files, images []string
	for _, name := range r.files {
		path, err := b.program(name, version)
		if err != nil {
			return 0, err
		}
		file, err := blobOf(path)
		if err != nil {
			return 0, err
		}
		b.upstream.blobs.Store("/v"+version+"/"+name, file)
		files = append(files, "https://"+host+"/v"+version+"/"+name)
	}
	for _, name := range r.images {
		path, err := b.layer(r, name, version)
		if err != nil {
			return 0, err
		}
		layer, err := blobOf(path)
		if err != nil {
			return 0, err
		}
		manifest, config := describeImage([]*blob{layer})
		b.upstream.blobs.Store("/v2/"+name+"/manifests/v"+version, manifest)
		b.upstream.blobs.Store("/v2/"+name+"/manifests/"+manifest.Digest, manifest)
		b.upstream.blobs.Store("/v2/"+name+"/blobs/"+config.Digest, config)
		b.upstream.blobs.Store("/v2/"+name+"/blobs/"+layer.Digest, layer)
		images = append(images, host+"/"+name+":v"+version)
		layers += float64(layer.Size)
	}
	spec := fmt.Sprintf("name: kubernetes\nsite: {arch: %s}\nupstreams: {%s: %q}\nextra: {files: [%s], images: [%s]}\n",
		runtime.GOARCH, host, b.upstream.URL, strings.Join(files, ", "), strings.Join(images, ", "))
	return layers, os.WriteFile(b.path("work", manifests.SpecFile), []byte(spec), 0o644)
}
