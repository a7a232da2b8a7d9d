package manifests

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/secret"
)

const ociScheme = "oci://"

var (
	chartName       = regexp.MustCompile(`^[A-Za-z0-9][\w.-]*$`)
	chartVersion    = regexp.MustCompile(`^v?\d+(\.\d+){0,2}([-+][\w.+-]+)?$`)
	nonAlphanumeric = regexp.MustCompile(`[^a-z0-9/]+`)
	validSeparator  = regexp.MustCompile(`^(\.|__?|-+)$`)
)

// Chart is a Helm chart, with the values that decide which images it runs.
type Chart struct {
	// Repo is the URL of an HTTP repository, or oci:// and the path that holds the chart.
	Repo    string `yaml:"repo" json:"repo"`
	Name    string `yaml:"name" json:"name"`
	Version string `yaml:"version" json:"version"`
	// Path, in place of those three, is a directory or an archive on the builder's disk. A plan reads the
	// name and version there, and sets Repo to [LocalRepo].
	Path string `yaml:"path" json:"-"`
	// Values is the text of a values file.
	Values Vars `yaml:"values" json:"values,omitempty"`
	// ValuesFile is set instead when `values` names a file.
	ValuesFile string `yaml:"-" json:"-"`
}

// Ref names the chart in a plan and a lock: "<repository> <name> <version>".
func (c Chart) Ref() string {
	return strings.TrimSpace(c.Repo + " " + c.Name + " " + c.Version)
}

// ParseChart is the reverse of [Chart.Ref].
func ParseChart(chartRef string) (Chart, error) {
	fields := strings.Fields(chartRef)
	if len(fields) != 2 && len(fields) != 3 {
		shown := secret.WithoutCredentials(chartRef)
		return Chart{}, fmt.Errorf("chart %q is not a repository, a name and a version", shown)
	}
	chart := Chart{Repo: fields[0], Name: fields[1], Version: strings.Join(fields[2:], "")}
	return chart, chart.check()
}

// IsOCI reports whether the chart comes from a registry.
func (c Chart) IsOCI() bool { return strings.HasPrefix(c.Repo, ociScheme) }

// Repository is the chart's name in a site's registry: the host and path of its repository, and
// its name. What a registry does not allow in a name becomes "-".
func (c Chart) Repository() string {
	if c.Repo == LocalRepo {
		c.Repo = "oci://localhost/charts"
	}
	u, err := url.Parse(c.Repo)
	if err != nil {
		return ""
	}
	segments := []string{strings.ToLower(u.Host)}
	for segment := range strings.SplitSeq(strings.ToLower(u.Path+"/"+c.Name), "/") {
		segment = nonAlphanumeric.ReplaceAllStringFunc(segment, func(separator string) string {
			if validSeparator.MatchString(separator) {
				return separator
			}
			return "-"
		})
		segments = append(segments, strings.Trim(segment, "._-"))
	}
	return path.Join(segments...)
}

// Normalize gives a chart as people write it its one spelling, and checks it.
func (c *Chart) Normalize() error {
	c.Repo = strings.TrimRight(strings.TrimSuffix(strings.TrimSpace(c.Repo), "/index.yaml"), "/")
	c.Name = strings.TrimSpace(c.Name)
	c.Version = strings.TrimSpace(c.Version)
	if last := strings.LastIndex(c.Repo, "/"); c.Name == "" && c.IsOCI() && last > len(ociScheme) {
		c.Name = c.Repo[last+1:]
		c.Repo = c.Repo[:last]
	}
	dir, isFileURL := strings.CutPrefix(c.Repo, "file://")
	switch {
	case c.Path != "" && c.Repo != "":
		return errors.New("a chart has either a path or a repo")
	case c.Path != "":
		return nil
	case isFileURL || c.Repo == LocalRepo || strings.HasPrefix(dir, ".") || strings.HasPrefix(dir, "/"):
		return fmt.Errorf("the chart repository %q is not an http, https or oci URL; "+
			"write a chart on this machine as {path: DIRECTORY}", c.Repo)
	case c.Repo == "" || c.Name == "" || c.Version == "":
		return errors.New("a chart needs a repo, a name and a version, or else a path")
	}
	return c.check()
}

// check refuses a malformed chart. It allows one with no version, as some roles install the newest.
func (c Chart) check() error {
	plain := secret.WithoutCredentials(c.Repo)
	switch {
	case plain != c.Repo:
		return fmt.Errorf("%s is written with credentials, which must not reach the lock; "+
			"put them in .netrc or the Docker config", plain)
	case !c.hasValidRepo() && c.Repo != LocalRepo:
		return fmt.Errorf("the chart repository %q is not an http, https or oci URL", c.Repo)
	case !chartName.MatchString(c.Name):
		return fmt.Errorf("%q is not the name of a chart; its path belongs in repo", c.Name)
	case c.Version != "" && !chartVersion.MatchString(c.Version):
		return fmt.Errorf("chart %s: %q is not one exact version, such as 1.2.3", c.Name, c.Version)
	}
	return nil
}

func (c Chart) hasValidRepo() bool {
	u, err := url.Parse(c.Repo)
	if err != nil || u.Host == "" || strings.ContainsAny(c.Repo, " ?#") {
		return false
	}
	return u.Scheme == "http" || u.Scheme == "https" || c.IsOCI()
}

// UnmarshalYAML reads `values` as a mapping or as the name of a file.
func (c *Chart) UnmarshalYAML(node *yaml.Node) error {
	type fields Chart
	c.ValuesFile = valuesFile(node)
	return node.Decode((*fields)(c))
}

// valuesFile returns the `values` of an entry if that is the name of a file.
func valuesFile(node *yaml.Node) string {
	var entry struct{ Values string }
	_ = node.Decode(&entry) // a mapping leaves it empty
	return entry.Values
}

func (p *parser) checkValues(node *yaml.Node, path string) {
	if node.Kind == yaml.SequenceNode {
		p.Reportf(path, "%s is a mapping, or the name of a file", path)
	}
	// Those of extra.charts only render the chart here, and are not carried.
	if !strings.HasPrefix(path, "addons") {
		return
	}
	if holdsVault(node) {
		p.Reportf(path, "%s holds a vaulted value, which helm cannot read; "+
			"keep it in a Secret of the cluster instead", path)
	}
	dropSecretComments(node)
}
