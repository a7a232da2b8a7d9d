// Package license reads the licenses that wheels, charts and Debian packages state. RPMs have theirs in their index.
package license

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"context"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
)

const (
	maxFileSize = 16 << 20
	// maxNameSize tells the name of a license from its text.
	maxNameSize = 200
	maxLicenses = 100
)

// Statement is what an artifact says of its licenses.
type Statement struct {
	Licenses []string `json:"licenses,omitempty"`
	// SameAs is the package whose licenses this one has.
	SameAs string `json:"sameAs,omitempty"`
}

var readers = map[manifests.Kind]func(context.Context, manifests.Artifact, *io.SectionReader) Statement{
	manifests.KindPython:  readWheel,
	manifests.KindChart:   readChart,
	manifests.KindPackage: readDeb,
}

// IsStatedIn reports whether artifacts of a kind may state licenses.
func IsStatedIn(kind manifests.Kind) bool { return readers[kind] != nil }

// Read returns what an artifact states. One of another format, or that cannot be read, states nothing.
func Read(ctx context.Context, artifact manifests.Artifact, content *io.SectionReader) Statement {
	return readers[artifact.Kind](ctx, artifact, content)
}

// stating returns a statement of the distinct names, without what is no name.
func stating(names ...string) Statement {
	var licenses []string
	for _, name := range names {
		name = strings.ToValidUTF8(strings.TrimSpace(name), "")
		isName := name != "" && name != "UNKNOWN" && len(name) <= maxNameSize && !strings.Contains(name, "\n")
		if isName && !slices.Contains(licenses, name) && len(licenses) < maxLicenses {
			licenses = append(licenses, name)
		}
	}
	return Statement{Licenses: licenses}
}

// captures returns the first group of each match.
func captures(pattern *regexp.Regexp, content string) (groups []string) {
	for _, match := range pattern.FindAllStringSubmatch(content, -1) {
		groups = append(groups, match[1])
	}
	return groups
}

// wheelFields are the fields of a wheel's metadata that may state licenses, the most exact first.
// The second may hold a whole text, in further lines.
var wheelFields = []*regexp.Regexp{
	regexp.MustCompile(`(?mi)^License-Expression:(.*)$`),
	regexp.MustCompile(`(?mi)^License:(.*(?:\n[ \t].*)*)`),
	regexp.MustCompile(`(?mi)^Classifier: *License :: (?:OSI Approved :: )?(.*)$`),
}

func readWheel(_ context.Context, _ manifests.Artifact, content *io.SectionReader) Statement {
	wheel, err := zip.NewReader(content, content.Size())
	if err != nil {
		return Statement{}
	}
	i := slices.IndexFunc(wheel.File, func(f *zip.File) bool {
		isMetadata, _ := path.Match("*.dist-info/METADATA", f.Name)
		return isMetadata
	})
	if i < 0 {
		return Statement{}
	}
	file, err := wheel.File[i].Open()
	if err != nil {
		return Statement{}
	}
	defer file.Close()
	metadata, _ := text.Read(file, maxFileSize)
	header, _, _ := strings.Cut(string(metadata), "\n\n")
	for _, field := range wheelFields {
		if statement := stating(captures(field, header)...); statement.Licenses != nil {
			return statement
		}
	}
	return Statement{}
}

// readChart reads the annotations that Artifact Hub and Bitnami define, as Helm has no field for a license.
func readChart(_ context.Context, _ manifests.Artifact, content *io.SectionReader) Statement {
	unpacked, err := gzip.NewReader(content)
	if err != nil {
		return Statement{}
	}
	files := tar.NewReader(unpacked)
	for {
		header, err := files.Next()
		if err != nil {
			return Statement{}
		}
		if isChartFile, _ := path.Match("*/Chart.yaml", path.Clean(header.Name)); isChartFile {
			break
		}
	}
	data, _ := text.Read(files, maxFileSize)
	var chart struct {
		Annotations struct {
			ArtifactHub string `yaml:"artifacthub.io/license"`
			Bitnami     string `yaml:"licenses"`
		}
	}
	_ = yaml.Unmarshal(data, &chart) // What is no text stays empty.
	return stating(chart.Annotations.ArtifactHub, chart.Annotations.Bitnami)
}
