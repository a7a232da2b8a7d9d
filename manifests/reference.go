package manifests

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spraycan/spraycan/internal/layout"
)

// Reference is what the ref of a need says, in the same terms for every kind.
type Reference struct {
	// Name and Version are set if the ref tells them apart.
	Name, Version string
	// Registry is set if the ref names its host in another way than a URL does.
	Registry string
	// Full is the ref with all that may be left out, such as "docker.io/library/".
	Full string
	// Location is the host and path that the spec's "external" is compared with.
	Location string
	// Key is the same for two refs just if a site serves them as one thing.
	Key string
}

// Parse reads the need's ref. If that could be neither fetched nor served, the error says why, and the
// Reference is that of a ref without a structure.
func (n Need) Parse() (Reference, error) {
	parse := n.Kind.Info().parse
	if parse == nil {
		return plainReference(n.Ref), nil
	}
	reference, err := parse(n.Ref)
	if err != nil {
		return plainReference(n.Ref), err
	}
	return reference, nil
}

// Reference is [Need.Parse] for a caller that can do with a ref as it is written.
func (n Need) Reference() Reference {
	reference, _ := n.Parse()
	return reference
}

func plainReference(ref string) Reference { return Reference{Full: ref, Location: ref, Key: ref} }

func parseFileRef(ref string) (Reference, error) {
	if name, isLocal := strings.CutPrefix(ref, LocalPrefix); isLocal {
		return Reference{Full: ref, Location: ref, Key: layout.LocalDir + "/" + name}, nil
	}
	path, err := layout.FilePath(ref)
	return Reference{Full: ref, Location: ref, Key: path}, err
}

func parseImageRef(ref string) (Reference, error) {
	image, err := layout.ParseImage(ref)
	if err != nil {
		return Reference{}, err
	}
	reference := Reference{
		Name: image.Name(), Version: image.Tag, Registry: image.Registry,
		Full: image.String(), Location: image.Name(),
	}
	if image.Digest != "" { // Clients then ignore the tag.
		image.Tag = ""
	}
	reference.Key = image.String()
	return reference, nil
}

func parseChartRef(ref string) (Reference, error) {
	chart, err := ParseChart(ref)
	reference := plainReference(ref)
	reference.Name = chart.Repo + " " + chart.Name
	reference.Version = chart.Version
	reference.Location = strings.TrimPrefix(chart.Repo, ociScheme) + "/" + chart.Name
	return reference, err
}

// ExtraItem returns the YAML that asks for the need in its kind's list under the spec's "extra".
// It quotes as Go does, whose escapes are all valid in YAML.
func (n Need) ExtraItem() string {
	if write := n.Kind.Info().extraItem; write != nil {
		return write(n)
	}
	return strconv.Quote(n.Ref)
}

func fileItem(need Need) string {
	if need.Checksum == "" {
		return fmt.Sprintf("{url: %q}", need.Ref)
	}
	return fmt.Sprintf("{url: %q, checksum: %q}", need.Ref, need.Checksum)
}

func chartItem(need Need) string {
	chart, err := ParseChart(need.Ref)
	if err != nil {
		return strconv.Quote(need.Ref)
	}
	return fmt.Sprintf("{repo: %q, name: %q, version: %q}", chart.Repo, chart.Name, chart.Version)
}
