package containers

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/kubespray/ansible"
	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/internal/sorted"
)

// row is one change to an inventory. containers.yml explains the fields.
type row struct {
	Why      string
	NotShown string `yaml:"not_shown"`
	When     string
	OnlyIn   []string `yaml:"only_in"`
	Set      map[string]string
	Extra    map[string]string
	Replace  map[string]string
}

// apply evaluates each row of a table for each host.
func (a *Adaptation) apply(table []byte) error {
	var rows []row
	decoder := yaml.NewDecoder(bytes.NewReader(table))
	decoder.KnownFields(true)
	if err := decoder.Decode(&rows); err != nil {
		return err
	}
	for _, r := range rows {
		var changed []string
		for _, h := range a.hosts {
			names, err := a.applyRow(r, h)
			if err != nil {
				return fmt.Errorf("host %s: %w", h.name, err)
			}
			changed = append(changed, names...)
		}
		if len(changed) > 0 {
			a.Settings = append(a.Settings, Setting{Variables: sorted.Set(changed), Why: r.Why, NotShown: r.NotShown})
		}
	}
	return nil
}

// applyRow sets a row's variables for one host, and returns their names.
func (a *Adaptation) applyRow(r row, h *host) ([]string, error) {
	if r.When != "" {
		if holds, err := h.scope.Holds(r.When); err != nil || !holds {
			return nil, err
		}
	}
	expressions := map[string]string{}
	maps.Copy(expressions, r.Set)
	maps.Copy(expressions, r.Extra)
	maps.Copy(expressions, r.Replace)
	var names []string
	for _, name := range slices.Sorted(maps.Keys(expressions)) {
		own := h.scope.Definition(name)
		isStated := own != nil && own.Source != ansible.FromRole
		if slices.Contains(a.sandbox.Leave, name) || r.Replace[name] != "" && !isStated {
			continue
		}
		value, err := r.value(h.scope, name, expressions[name])
		if err != nil {
			return nil, fmt.Errorf("%s cannot be set for a container: %w", name, err)
		}
		if isStated && jinja.Equal(own.Value, value) {
			continue
		}
		h.vars.Set(name, value)
		names = append(names, name)
		needsExtra := r.Extra[name] != "" || isStated && own.Source == ansible.FromExtraVars
		if _, isSet := a.extra.Get(name); needsExtra && !isSet {
			a.extra.Set(name, value)
		}
	}
	return names, nil
}

// value returns a variable's new definition.
func (r row) value(scope *ansible.Scope, name, expression string) (jinja.Value, error) {
	value, err := evaluate(scope, expression)
	if err != nil || len(r.OnlyIn) == 0 {
		return value, err
	}
	own, err := evaluate(scope, name)
	if err != nil {
		return nil, err
	}
	return fmt.Sprintf("{{ %s if role_name | default('') in %s else %s }}",
		jinja.Repr(value), jinja.Repr(jinja.Strings(r.OnlyIn)), jinja.Repr(own)), nil
}

// evaluate returns an expression's value. The list around it keeps a number from becoming text.
func evaluate(scope *ansible.Scope, expression string) (jinja.Value, error) {
	rendered, err := scope.Render("{{ [(" + expression + ")] }}")
	if err != nil {
		return nil, err
	}
	items, ok := jinja.AsList(rendered)
	if !ok {
		return nil, fmt.Errorf("%s has a value that only Ansible can compute", expression)
	}
	return items[0], nil
}
