package overrides

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/kubespray/ansible"
	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/internal/secret/vault"
)

const keptTemplate = "template_"

// unfold returns a list or dict with its items still unrendered, so that no secret is computed here.
// Those of a template are templates that pick one item each.
func (h *host) unfold(raw jinja.Value) jinja.Value {
	if source, ok := raw.(string); !ok || !jinja.IsTemplate(source) {
		return raw
	}
	expression, ok := expressionOf(raw)
	if !ok {
		expression = h.keep(fmt.Sprint(keptTemplate, len(h.settings)), raw)
	}
	switch shape := h.follow(raw).(type) {
	case []jinja.Value, *jinja.Dict:
		return pickEach(expression, shape)
	}
	shape, err := h.render(raw)
	h.fail(err)
	return pickEach(expression, shape)
}

var (
	plainPath = regexp.MustCompile(`^\w+(\[(\d+|'[\w-]+')\])*$`)
	pathStep  = regexp.MustCompile(`[\w'-]+`)
)

// follow returns what a template such as "{{ a[0]['b'] }}" points at, as it is written. That spares
// evaluating the items beside it, which may be vaulted. Any other value is returned as it is.
func (h *host) follow(raw jinja.Value) jinja.Value {
	expression, _ := expressionOf(raw)
	steps := pathStep.FindAllString(expression, -1)
	if !plainPath.MatchString(expression) || h.Definition(steps[0]) == nil {
		return raw
	}
	value := h.Definition(steps[0]).Value
	for _, step := range steps[1:] {
		key, _ := jinja.Literal(step)
		items, _ := jinja.AsList(value)
		if dict, ok := value.(*jinja.Dict); ok {
			value, _ = dict.Get(key)
		} else if i, ok := key.(int64); ok && i < int64(len(items)) {
			value = items[i]
		} else {
			return raw
		}
	}
	return value
}

// render evaluates a raw value, which may read the templates that unfold has kept.
func (h *host) render(raw jinja.Value) (jinja.Value, error) {
	kept := ansible.Vars{}
	for _, s := range h.settings {
		if strings.HasPrefix(s.name, keptPrefix+keptTemplate) {
			kept[s.name] = &ansible.Variable{Name: s.name, Value: s.value}
		}
	}
	return h.With([]ansible.Vars{kept}, nil).Render(h.follow(raw))
}

func pickEach(expression string, shape jinja.Value) jinja.Value {
	if !plainPath.MatchString(expression) {
		expression = "(" + expression + ")"
	}
	pick := func(key jinja.Value) string { return "{{ " + expression + "[" + jinja.Repr(key) + "] }}" }
	if dict, ok := shape.(*jinja.Dict); ok {
		picks := jinja.NewDict()
		for key := range dict.All() {
			picks.Set(key, pick(key))
		}
		return picks
	}
	items, _ := jinja.AsList(shape)
	picks := make([]jinja.Value, len(items))
	for i := range items {
		picks[i] = pick(int64(i))
	}
	return picks
}

// list returns the unrendered items of a raw list.
func (h *host) list(raw jinja.Value) []jinja.Value {
	items, _ := jinja.AsList(h.unfold(raw))
	return slices.Clone(items)
}

// userList returns the unrendered items of the user's own list, if there is one.
func (h *host) userList(name string) []jinja.Value {
	if v := h.userVariable(name); v != nil {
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

// address evaluates the item of a raw dict that names a registry. It is empty if that fails.
func (h *host) address(dict *jinja.Dict, key string) string {
	address, err := h.field(dict, key)
	h.fail(err)
	raw, _ := dict.Get(key)
	h.noteRegistry(raw, address)
	return address
}

// optionalField is field for an item that can be done without, unless a vault's password would tell it.
func (h *host) optionalField(dict *jinja.Dict, key string) string {
	value, err := h.field(dict, key)
	if errors.Is(err, vault.ErrWrongPassword) {
		h.fail(err)
	}
	h.NoteUnread(err)
	return value
}
