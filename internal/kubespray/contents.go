package kubespray

import (
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
)

// Release is a chart that a role installs. Its Values are as the role passes them.
type Release struct {
	manifests.Chart
	Role, Release, Namespace string
	// Variable is the one in which the user gives the chart values.
	Variable string
	// Platforms and Why are for the images that the chart names.
	Platforms []string
	Why       string
}

// Manifest is Kubernetes YAML that a role applies, and whose images no variable names.
type Manifest struct {
	// URL is the ref of a file among the plan's needs. Without one, Text is the manifest.
	URL, Text string
	// Name says which manifest this is: its URL, or the variable or file that holds it.
	Name string
	// Platforms and Why are for the images that the manifest names.
	Platforms []string
	Why       string
}

// Literal is an image whose registry a template spells out, so that no variable can rename it.
type Literal struct {
	// Ref is among the plan's needs, and File holds it as Text.
	Ref, File, Text string
}

// contents are what a plan has beside its needs.
type contents struct {
	charts    []Release
	manifests []Manifest
	literals  []Literal
}

// merge adds what is new in other, for the given platforms.
func (c *contents) merge(other contents, platforms []string) {
	for _, chart := range other.charts {
		chart.Platforms = platforms
		c.charts = appendNew(c.charts, chart)
	}
	for _, manifest := range other.manifests {
		manifest.Platforms = platforms
		c.manifests = appendNew(c.manifests, manifest)
	}
	for _, literal := range other.literals {
		c.literals = appendNew(c.literals, literal)
	}
}

func appendNew[T any](list []T, item T) []T {
	if slices.ContainsFunc(list, func(known T) bool { return reflect.DeepEqual(known, item) }) {
		return list
	}
	return append(list, item)
}

const maxManifestSize = 16 << 20

// addTemplates adds the user's own manifests, which the role renders as templates.
func (a *activeRule) addTemplates() {
	names, err := a.role.Value(a.Templates)
	if err != nil {
		a.failf("%w", err)
	}
	for _, name := range texts(names) {
		source, err := a.readTemplate(name)
		if err != nil {
			a.failf("%s: %w", a.Templates, err)
			continue
		}
		rendered, err := renderFile(a.role.Scope, source)
		if err != nil {
			a.gaps.Add(NotSearched(path.Base(name), "only Ansible can render it: "+a.Mask(err.Error()), ListByHand))
			rendered = string(source)
		}
		a.manifests = append(a.manifests, Manifest{Name: path.Base(name), Text: rendered, Why: a.why})
	}
}

// readTemplate looks where Ansible's template module does.
func (a *activeRule) readTemplate(name string) ([]byte, error) {
	if filepath.IsAbs(name) {
		return text.ReadFile(name, maxManifestSize)
	}
	role := path.Join("roles", a.Role)
	dirs := []string{role + "/templates", role, role + "/tasks", "playbooks/templates", "playbooks", "templates", "."}
	for _, dir := range dirs {
		if data, err := fs.ReadFile(a.cluster.tree.dir.FS, path.Join(dir, name)); err == nil {
			return data, nil
		}
	}
	return nil, fmt.Errorf("%s is not in kubespray's tree; "+
		"keep it with the inventory, and start its path with {{ inventory_dir }}", name)
}

func renderFile(scope jinja.Scope, source []byte) (string, error) {
	template, err := jinja.ParseFile(string(source))
	if err != nil {
		return "", err
	}
	return template.RenderText(scope)
}
