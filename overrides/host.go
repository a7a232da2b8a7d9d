package overrides

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/kubespray/ansible"
	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/internal/secret"
)

// host collects the settings of one host.
type host struct {
	*generator
	*kubespray.Target
	section  section
	settings []setting
	failures []error
	// sendsHeader holds once a hosts.toml has an endpoint's login.
	sendsHeader bool
}

// fail notes a failure. One that a missing vault password causes is a gap.
func (h *host) fail(err error) {
	if err != nil && !h.NoteUnread(err) {
		h.failures = append(h.failures, err)
	}
}

func (h *host) err() error { return errors.Join(h.failures...) }

// set defines a variable. Ansible renders the templates in value.
func (h *host) set(name string, value jinja.Value) {
	if !slices.ContainsFunc(h.settings, func(s setting) bool { return s.name == name }) {
		h.settings = append(h.settings, setting{h.section, name, value})
	}
}

// keep puts a definition that an override hides under another name, and returns that name.
func (h *host) keep(name string, raw jinja.Value) string {
	// A URL comes here without its login, and may still have a token.
	if source, ok := jinja.AsString(raw); ok && secret.InValue("", source) {
		if v := h.userVariable(name); v != nil {
			raw = h.copyOf(v)
		} else if table := h.userVariable("downloads"); table != nil {
			entry := *table
			entry.Name = name
			entry.Value = raw
			raw = h.copyOf(&entry)
		}
	}
	kept := keptPrefix + nonWord.ReplaceAllString(name, "_")
	h.set(kept, raw)
	return kept
}

const keptPrefix = "spraycan_original_"

// OriginalOf returns the variable whose definition the overrides keep under a name, if the name is such a copy.
func OriginalOf(name string) (string, bool) { return strings.CutPrefix(name, keptPrefix) }

var nonWord = regexp.MustCompile(`\W`)

// copyOf returns a definition as it may be written to the overrides.
func (h *host) copyOf(v *ansible.Variable) jinja.Value {
	raw, err := h.lookups.hide(v)
	h.fail(err)
	return raw
}

// userVariable returns a variable that the inventory or the spec defines, or nil.
func (h *host) userVariable(name string) *ansible.Variable {
	if v := h.Definition(name); v != nil && v.Source != ansible.FromRole {
		return v
	}
	return nil
}

// inRoleOf returns the host as a role that reads a variable sees it.
func (h *host) inRoleOf(name string) *kubespray.Target {
	if h.roles[name] == "" || h.Definition(name) != nil && h.userVariable(name) == nil {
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
	names := slices.Sorted(maps.Keys(g.roles))
	return slices.DeleteFunc(names, func(name string) bool { return !pattern.MatchString(name) })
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

// text keeps Ansible from rendering s.
func text(s string) jinja.Value {
	if jinja.IsTemplate(s) {
		return jinja.Unsafe(s)
	}
	return s
}
