package chart

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/manifests"
)

// Check refuses charts that one repository could not tell apart.
func Check(charts []manifests.Artifact) error {
	var problems []error
	for _, chart := range charts {
		isSameVersion := func(other manifests.Artifact) bool {
			return chart.Name == other.Name && withV(chart.Version) == withV(other.Version)
		}
		first := charts[slices.IndexFunc(charts, isSameVersion)]
		if first.Blob != chart.Blob {
			problems = append(problems, fault.Usage.Errorf(
				"%q and %q are different charts with one name and version, and a bundle has one chart repository; "+
					"take both from one place, or put them in two bundles",
				first.Ref, chart.Ref))
		}
	}
	return errors.Join(problems...)
}

type indexEntry struct {
	metadata `yaml:",inline"`
	Digest   string   `yaml:"digest"`
	URLs     []string `yaml:"urls"`
}

// Index writes the HTTP repository of fetched charts, and returns its paths.
func (p *Puller) Index(charts []manifests.Artifact, _ bundle.IndexSigner) (map[string]manifests.Blob, error) {
	cache := p.client.Cache
	paths := map[string]manifests.Blob{}
	entries := map[string][]indexEntry{}
	if len(charts) == 0 {
		return paths, nil
	}
	for _, chart := range charts {
		// Cilium's CLI expects the file to have this name, which is helm's own.
		file := chart.Name + "-" + chart.Version + ".tgz"
		if other, taken := paths[layout.ChartsDir+"/"+file]; other == chart.Blob {
			continue
		} else if taken {
			return nil, fmt.Errorf("chart %s and another would both be served as charts/%s", chart.Ref, file)
		}
		about, err := readMetadata(cache, chart.Blob)
		if err != nil {
			return nil, fmt.Errorf("chart %s: %w", chart.Ref, err)
		}
		about.Name = chart.Name
		about.Version = chart.Version
		paths[layout.ChartsDir+"/"+file] = chart.Blob
		entry := indexEntry{about, strings.TrimPrefix(chart.Digest, "sha256:"), []string{file}}
		entries[chart.Name] = append(entries[chart.Name], entry)
	}
	data, err := yaml.Marshal(struct {
		APIVersion string `yaml:"apiVersion"`
		Entries    map[string][]indexEntry
	}{"v1", entries})
	if err == nil {
		paths[layout.ChartIndex], err = cache.PutBytes(data)
	}
	return paths, err
}
