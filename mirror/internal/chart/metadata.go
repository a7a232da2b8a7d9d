package chart

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
)

const (
	// MaxArchiveSize is helm's own limit for a chart, packed or not.
	MaxArchiveSize  = 100 << 20
	maxMetadataSize = 1 << 20
)

var errTooLarge = fmt.Errorf("its archive is past the limit of %s, packed or unpacked", text.Size(MaxArchiveSize))

// metadata is the part of Chart.yaml that clients show and choose by.
type metadata struct {
	Name        string `yaml:"name" json:"name"`
	Version     string `yaml:"version" json:"version"`
	APIVersion  string `yaml:"apiVersion,omitempty" json:"apiVersion,omitempty"`
	AppVersion  string `yaml:"appVersion,omitempty" json:"appVersion,omitempty"`
	KubeVersion string `yaml:"kubeVersion,omitempty" json:"kubeVersion,omitempty"`
	Description string `yaml:"description,omitempty" json:"description,omitempty"`
	Type        string `yaml:"type,omitempty" json:"type,omitempty"`
}

func readMetadata(cache *store.Store, archive manifests.Blob) (about metadata, err error) {
	if archive.Size > MaxArchiveSize {
		return about, errTooLarge
	}
	data, err := cache.ReadAll(archive)
	if err != nil {
		return about, err
	}
	data, err = chartFile(data)
	if err == nil {
		err = yaml.Unmarshal(data, &about)
	}
	if errors.Is(err, errTooLarge) {
		return about, err
	}
	if err == nil && (about.Name == "" || about.Version == "") {
		err = errors.New("its Chart.yaml has no name or no version")
	}
	if err != nil {
		return about, fmt.Errorf("upstream sent no chart archive: %w", err)
	}
	return about, nil
}

// chartFile returns Chart.yaml, and reads on, as helm has to hold all the files in memory.
func chartFile(archive []byte) (content []byte, err error) {
	unpacked, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return nil, err
	}
	limited := &io.LimitedReader{R: unpacked, N: MaxArchiveSize}
	files := tar.NewReader(limited)
	for {
		header, err := files.Next()
		switch {
		case limited.N == 0 || err == nil && header.Size > limited.N:
			return nil, errTooLarge
		case errors.Is(err, io.EOF) && content == nil:
			return nil, errors.New("it has no Chart.yaml")
		case errors.Is(err, io.EOF):
			return content, nil
		case err != nil:
			return nil, err
		}
		if _, name, _ := strings.Cut(path.Clean(header.Name), "/"); name == "Chart.yaml" && content == nil {
			content, err = text.Read(files, maxMetadataSize)
			if err != nil {
				return nil, fmt.Errorf("its Chart.yaml: %w", err)
			}
		}
	}
}
