package overrides

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/ansible"
	"github.com/spraycan/spraycan/internal/jinja"
	"github.com/spraycan/spraycan/internal/kubespray"
)

// host collects the settings of one host.
type host struct {
	*generator
	*kubespray.Target
	section  section
	settings []setting
	failures []error
}

func (h *host) fail(err error) { h.failures = append(h.failures, err) }

func (h *host) err() error { return errors.Join(h.failures...) }

// set defines a variable. Ansible renders the templates in value.
func (h *host) set(name string, value jinja.Value) {
	if !slices.ContainsFunc(h.settings, func(s setting) bool { return s.name == name }) {
		h.settings = append(h.settings, setting{h.section, name, value})
	}
}

// keep puts a definition that an override hides under another name, and returns that name.
func (h *host) keep(name string, raw jinja.Value) string {
	kept := "spraycan_original_" + nonWord.ReplaceAllString(name, "_")
	h.set(kept, raw)
	return kept
}

var nonWord = regexp.MustCompile(`\W`)

// copyOf returns a definition as it may be written to the overrides.
func (h *host) copyOf(v *ansible.Variable) jinja.Value {
	raw, err := withoutSecrets(v)
	h.fail(err)
	return raw
}

// stated returns a variable that the inventory or the spec defines, or nil.
func (h *host) stated(name string) *ansible.Variable {
	if v := h.Definition(name); v != nil && v.Source != ansible.FromRole {
		return v
	}
	return nil
}

// seeing returns the host as a role that reads a variable sees it.
func (h *host) seeing(name string) *kubespray.Target {
	if h.roles[name] == "" || h.Definition(name) != nil && h.stated(name) == nil {
		return h.Target
	}
	inRole, err := h.InRole(h.roles[name])
	if err != nil {
		h.fail(err)
		return h.Target
	}
	return inRole
}

// defaultsLike returns the names of the tree's defaults that match.
func (g *generator) defaultsLike(pattern *regexp.Regexp) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(g.roles)), func(name string) bool { return !pattern.MatchString(name) })
}

func rolesByDefault(tree fs.FS) (map[string]string, error) {
	roles := map[string]string{}
	err := fs.WalkDir(tree, "roles", func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() || entry.Name() != "defaults" {
			return err
		}
		loaded, err := ansible.Dir{FS: tree, Source: ansible.FromRole}.LoadMain(dir)
		for name := range loaded.Vars {
			roles[name] = strings.TrimPrefix(path.Dir(dir), "roles/")
		}
		return err
	})
	return roles, err
}

var oneExpression = regexp.MustCompile(`(?s)^\s*\{\{-?\s*(.*?)\s*-?\}\}\s*$`)

// expressionOf returns what stands between the braces of a template that is one expression.
func expressionOf(raw jinja.Value) (string, bool) {
	source, _ := raw.(string)
	match := oneExpression.FindStringSubmatch(source)
	if match == nil || strings.Contains(match[1], "{{") {
		return "", false
	}
	return match[1], true
}

// variableOf returns the name in a template such as "{{ name }}".
func variableOf(raw jinja.Value) (string, bool) {
	name, ok := expressionOf(raw)
	return name, ok && !nonWord.MatchString(name)
}

// unfold returns a list or dict with its items still unrendered, so that no value is computed here.
// Those of a template are templates that pick one item each.
func (h *host) unfold(raw jinja.Value) jinja.Value {
	if source, ok := raw.(string); !ok || !jinja.IsTemplate(source) {
		return raw
	}
	if name, ok := variableOf(raw); ok && h.Definition(name) != nil {
		// This spares evaluating what may hold a vaulted value.
		switch shape := h.Definition(name).Value.(type) {
		case []jinja.Value, *jinja.Dict:
			return pickEach(name, shape)
		}
	}
	expression, ok := expressionOf(raw)
	if !ok {
		expression = h.keep(fmt.Sprintf("template_%d", len(h.settings)), raw)
	}
	shape, err := h.render(raw)
	h.fail(err)
	return pickEach(expression, shape)
}

// render evaluates a raw value, which may read what keep has put aside.
func (h *host) render(raw jinja.Value) (jinja.Value, error) {
	own := ansible.Vars{}
	for _, s := range h.settings {
		if strings.HasPrefix(s.name, "spraycan_original_template_") {
			own[s.name] = &ansible.Variable{Name: s.name, Value: s.value}
		}
	}
	scope := h.With([]ansible.Vars{own}, nil)
	source, _ := expressionOf(raw)
	if expression, err := jinja.ParseExpression(source); err == nil {
		return expression.Eval(scope) // Unlike Render, this leaves a vaulted item of a dict unread.
	}
	return scope.Render(raw)
}

func pickEach(expression string, shape jinja.Value) jinja.Value {
	if !plainPath.MatchString(expression) {
		expression = "(" + expression + ")"
	}
	pick := func(key jinja.Value) string { return "{{ " + expression + "[" + jinja.Repr(key) + "] }}" }
	var keys []jinja.Value
	switch shape := shape.(type) {
	case *jinja.Dict:
		keys = shape.Keys()
	case jinja.Mapping:
		keys = jinja.Strings(shape.Keys())
	default:
		items, _ := jinja.AsList(shape)
		picks := []jinja.Value{}
		for i := range items {
			picks = append(picks, pick(int64(i)))
		}
		return picks
	}
	dict := jinja.NewDict()
	for _, key := range keys {
		dict.Set(key, pick(key))
	}
	return dict
}

var plainPath = regexp.MustCompile(`^\w+(\[[\w']+\])*$`)

// list returns the unrendered items of a raw list.
func (h *host) list(raw jinja.Value) []jinja.Value {
	items, _ := jinja.AsList(h.unfold(raw))
	return slices.Clone(items)
}

// statedList returns the unrendered items of the user's own list, if there is one.
func (h *host) statedList(name string) []jinja.Value {
	if v := h.stated(name); v != nil {
		return h.list(h.copyOf(v))
	}
	return nil
}

// dict returns a copy of a raw dict, with its items unrendered.
func (h *host) dict(raw jinja.Value) *jinja.Dict {
	if dict, ok := h.unfold(raw).(*jinja.Dict); ok {
		return dict.Clone()
	}
	return jinja.NewDict()
}

// field evaluates one item of a raw dict. It is empty if the item is missing.
func (h *host) field(dict *jinja.Dict, key string) (string, error) {
	raw, _ := dict.Get(key)
	if raw == nil {
		return "", nil
	}
	value, err := h.render(raw)
	if err != nil {
		return "", fmt.Errorf("a registry's %s: %w", key, err)
	}
	return jinja.Str(value), nil
}

// text keeps Ansible from rendering s.
func text(s string) jinja.Value {
	if jinja.IsTemplate(s) {
		return jinja.Unsafe(s)
	}
	return s
}
