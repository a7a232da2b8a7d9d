package chart

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/internal/yamlfile"
	"github.com/spraycan/spraycan/manifests"
)

const maxIndexSize = 256 << 20

var (
	sha256Hex = regexp.MustCompile(`^[0-9a-f]{64}$`)
	entries   = regexp.MustCompile(`(?m)^entries: *\r?\n( +)`)
)

// listing is one version of a chart in a repository's index.
type listing struct {
	Version string
	Digest  string
	URLs    []string
}

type index struct {
	APIVersion string `yaml:"apiVersion"`
	Entries    map[string][]listing
}

// fromIndex pins a chart of an HTTP repository. Without a checksum, the one in the index counts.
func (p *Puller) fromIndex(ctx context.Context, chart manifests.Chart, checksum string) (manifests.Artifact, error) {
	data, err := p.readIndex(ctx, chart.Repo)
	if err != nil {
		return manifests.Artifact{}, err
	}
	listed, err := lookUp(data, chart)
	if err != nil {
		return manifests.Artifact{}, err
	}
	stated := strings.TrimPrefix(strings.ToLower(listed.Digest), "sha256:")
	inIndex := checksum == "" && stated != ""
	if inIndex {
		if !sha256Hex.MatchString(stated) {
			return manifests.Artifact{}, fmt.Errorf("the index gives the digest %q, which is no SHA-256", listed.Digest)
		}
		checksum = "sha256:" + stated
	}
	archive, err := p.download(ctx, chart.Repo, listed.URLs, checksum)
	if err != nil {
		return manifests.Artifact{}, err
	}
	parts, err := wrapAsOCI(p.client.Cache, archive)
	return manifests.Artifact{Blob: archive, Version: listed.Version, Parts: parts, InIndex: inIndex}, err
}

// readIndex downloads a repository's index, once in a run.
func (p *Puller) readIndex(ctx context.Context, repo string) ([]byte, error) {
	download, _ := p.indexes.LoadOrStore(repo, sync.OnceValues(func() ([]byte, error) {
		return p.client.Bytes(ctx, repo+"/index.yaml", maxIndexSize)
	}))
	return download.(func() ([]byte, error))()
}

// download tries each of a listing's URLs, which may be relative, or point into a registry.
func (p *Puller) download(ctx context.Context, repo string, urls []string, checksum string) (manifests.Blob, error) {
	var blob manifests.Blob
	base, _ := url.Parse(repo + "/") // ParseChart has parsed it
	var failures []error
	for _, written := range urls {
		location, err := base.Parse(written)
		switch {
		case err != nil:
			err = errors.New("the index gives a malformed URL")
		case location.Scheme == "oci":
			var pulled manifests.Artifact
			pulled, err = p.pull(ctx, location.Host+strings.ReplaceAll(location.Path, "+", "_"), checksum)
			blob = pulled.Blob
		default:
			blob, err = p.client.File(ctx, location.String(), checksum)
		}
		if err == nil {
			return blob, nil
		}
		failures = append(failures, err)
	}
	if failures == nil {
		return blob, errors.New("the index gives no URL for it")
	}
	return blob, errors.Join(failures...)
}

func lookUp(data []byte, chart manifests.Chart) (listing, error) {
	listings, err := listingsOf(data, chart.Name)
	if err != nil {
		return listing{}, err
	}
	var versions []string
	for _, listed := range listings {
		versions = append(versions, listed.Version)
	}
	version, err := choose(versions, chart.Version)
	if err != nil {
		return listing{}, err
	}
	// The version becomes part of a path and a tag.
	if _, err := manifests.ParseChart(chart.Repo + " " + chart.Name + " " + version); err != nil {
		return listing{}, err
	}
	return listings[slices.Index(versions, version)], nil
}

func listingsOf(data []byte, name string) ([]listing, error) {
	var part map[string][]listing
	lines := excerpt(data, name)
	if yamlfile.Size(lines) == nil && yaml.Unmarshal(lines, &part) == nil && len(part[name]) > 0 {
		return part[name], nil
	}
	var whole index
	var err error
	if json.Unmarshal(data, &whole) != nil {
		if err := yamlfile.Size(data); err != nil {
			return nil, fmt.Errorf("its index.yaml does not list the chart where helm would, "+
				"and is too large to search: %w; check the chart's name", err)
		}
		err = yaml.Unmarshal(data, &whole)
	}
	// A type error is about other charts' entries, as the rest is still decoded.
	_, isTypeError := errors.AsType[*yaml.TypeError](err)
	isEmpty := whole.APIVersion == "" && whole.Entries == nil
	if isEmpty || err != nil && !isTypeError {
		return nil, errors.New("its index.yaml is not the index of a chart repository; check the URL")
	}
	if len(whole.Entries[name]) == 0 {
		hint := text.DidYouMean(name, slices.Sorted(maps.Keys(whole.Entries)))
		return nil, fmt.Errorf("the repository has no such chart%s", hint)
	}
	return whole.Entries[name], nil
}

// excerpt cuts one chart's lines out of an index as helm lays it out. Parsing a large index whole
// takes many times its size in memory.
func excerpt(data []byte, name string) []byte {
	match := entries.FindSubmatchIndex(data)
	if match == nil {
		return nil
	}
	indent := string(data[match[2]:match[3]])
	key := "\n" + indent + name + ":"
	_, rest, _ := bytes.Cut(data[match[0]:], []byte(key))
	end := 0
	for line := range bytes.Lines(rest) {
		inside := bytes.HasPrefix(line, []byte(indent+" ")) || bytes.HasPrefix(line, []byte(indent+"-"))
		if trimmed := bytes.TrimSpace(line); end > 0 && !inside && len(trimmed) > 0 && trimmed[0] != '#' {
			break
		}
		end += len(line)
	}
	return append([]byte(key), rest[:end]...)
}
