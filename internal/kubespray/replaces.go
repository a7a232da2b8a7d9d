package kubespray

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/kubespray/ansible"
	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/manifests"
)

// locationVariable matches the variables that say where a file, an image, a chart or a package comes from.
// Others may name the mirror's host for another reason, as a load balancer's address does.
var locationVariable = regexp.MustCompile(`_(repo|gpgkey|image|container|pull_source)$|` +
	`_(download|install|base|repository)_url$|^(github|dl_k8s_io|storage_googleapis|get_helm)_url$`)

// passOverMirrors takes out each definition that points at a replaced mirror, so that kubespray's own counts.
func (c *Cluster) passOverMirrors(policy manifests.Policy) error {
	if len(policy.Replaces) == 0 {
		return nil
	}
	names, err := c.tree.ownLocations()
	if err != nil {
		return err
	}
	pointing := func(t *Target) (found []*ansible.Variable, _ error) {
		for _, name := range names {
			if policy.IsReplaced(locationOf(t.Scope, name)) {
				found = append(found, t.Definition(name))
			}
		}
		return found, nil
	}
	// A definition that comes to light may point there too.
	for more := true; more; {
		more = false
		hosts, _ := Each(c, pointing) // That never fails.
		for _, host := range hosts {
			for _, v := range host.Value {
				c.play.PassOver(v)
				c.replaced[v.Name] = true
				more = true
			}
		}
	}
	return nil
}

// Replaced returns the sorted names of the variables that point at a replaced mirror on some host.
// The cluster is evaluated without those definitions, so Ansible has to be given the ones that count.
func (c *Cluster) Replaced() []string { return slices.Sorted(maps.Keys(c.replaced)) }

// ownLocations returns the location variables for which the tree has a value of its own.
func (t *Tree) ownLocations() ([]string, error) {
	roles, err := t.RolesByDefault()
	if err != nil {
		return nil, err
	}
	var names []string
	for name, role := range roles {
		if !locationVariable.MatchString(name) {
			continue
		}
		defaults, _, err := t.role(role)
		if err != nil {
			return nil, err
		}
		if v := defaults[name]; v != nil && jinja.Truthy(v.Value) {
			names = append(names, name)
		}
	}
	return names, nil
}

// locationStart matches a URL or an image as it is written, up to the first slash after its host.
var locationStart = regexp.MustCompile(`^\s*(\w+://)?(\{\{.*?\}\}|[^/{])+`)

// locationOf returns where a variable of the user's own points, without scheme and login. If the path
// cannot be evaluated, the start will do.
func locationOf(scope *ansible.Scope, name string) string {
	v := scope.Definition(name)
	if v == nil || v.Source == ansible.FromRole {
		return ""
	}
	value, err := scope.Value(name)
	if written, isText := v.Value.(string); err != nil && isText {
		value, err = scope.Render(locationStart.FindString(written))
	}
	location, isText := jinja.AsString(value)
	if err != nil || !isText { // A plan that needs it fails.
		return ""
	}
	location = secret.WithoutCredentials(strings.TrimSpace(location))
	if _, rest, hasScheme := strings.Cut(location, "://"); hasScheme {
		return rest
	}
	return location
}
