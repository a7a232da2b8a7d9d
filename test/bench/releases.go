package main

import (
	"archive/tar"
	"bytes"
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
	// Each of images is one layer, with the program and then the filler.
	images, files []string
	producer      gzips.Producer
	level         int
	filler        filler
}

// filler makes a layer 1 GiB larger before gzip.
type filler struct {
	name string
	// open is given the directory of the version's programs.
	open func(dir string) (io.Reader, error)
}

const fillerSize = 1 << 30

var (
	noise    = filler{"noise", func(string) (io.Reader, error) { return rand.NewChaCha8([32]byte{}), nil }}
	programs = filler{"programs", repeatPrograms}
)

// repeatPrograms reads all of Kubernetes' programs, again and again.
func repeatPrograms(dir string) (io.Reader, error) {
	var all []byte
	for _, name := range slices.Concat(kubernetes.images, kubernetes.files) {
		content, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
		all = append(all, content...)
	}
	var rounds []io.Reader
	for size := 0; size < fillerSize; size += len(all) {
		rounds = append(rounds, bytes.NewReader(all))
	}
	return io.MultiReader(rounds...), nil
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
	file := fmt.Sprintf("%s-%s-%s-%d-%s.tar.gz", name, version, r.producer.Name, r.level, r.filler.name)
	path := filepath.Join(b.kept, file)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	text, w := io.Pipe()
	defer text.Close()
	go func() { w.CloseWithError(writeLayer(w, program, r.filler)) }()
	return path, fileio.WriteLargeAtomic(path, 0o644, func(w io.Writer) error {
		return r.producer.Compress(w, text, r.level)
	})
}

func writeLayer(w io.Writer, program string, f filler) error {
	content, err := os.ReadFile(program)
	if err != nil {
		return err
	}
	size := int64(len(content))
	var text io.Reader = bytes.NewReader(content)
	if f.open != nil {
		more, err := f.open(filepath.Dir(program))
		if err != nil {
			return err
		}
		size += fillerSize
		text = io.MultiReader(text, more)
	}
	archive := tar.NewWriter(w)
	if err := archive.WriteHeader(&tar.Header{Name: filepath.Base(program), Mode: 0o755, Size: size}); err != nil {
		return err
	}
	_, err = io.CopyN(archive, text, size)
	return errors.Join(err, archive.Close())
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
