package overrides

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/kubespray/ansible"
	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/internal/secret"
)

// lookups has each credential that the overrides leave in the inventory, by the template that reads it from there.
type lookups map[string]jinja.Value

// hide returns a definition with each credential that the inventory spells out replaced by a lookup.
// Vaulted values stay as they are, and so do templates, which are never rendered here.
// A file that is a vault is left to encryptAgain.
func (l lookups) hide(v *ansible.Variable) (jinja.Value, error) {
	if v.Source != ansible.FromInventory || v.Decrypted {
		return v.Value, nil
	}
	refused := false
	value := mapScalars(v.Value, []jinja.Value{v.Name}, func(path []jinja.Value, leaf jinja.Value) jinja.Value {
		s := jinja.Str(leaf)
		_, renders := leaf.(string)
		renders = renders && jinja.IsTemplate(s)
		underSecretKey := slices.ContainsFunc(path, holdsSecret)
		if renders { // Ansible would not render what a lookup returns.
			refused = refused || secret.InTemplate(s, underSecretKey)
			return leaf
		}
		sure := underSecretKey || secret.InValue("", s)
		if !sure && !secret.MayBeInText(s) {
			return leaf
		}
		file, err := filepath.Abs(v.File)
		if err != nil || !readableByLookup(file, v.Name) {
			refused = refused || sure
			return leaf
		}
		expression := "(lookup('file', " + jinja.Repr(file) + ") | from_yaml)"
		for _, key := range path {
			expression += "[" + jinja.Repr(key) + "]"
		}
		lookup := "{{ " + expression + " }}"
		l[lookup] = leaf
		return lookup
	})
	if refused {
		return nil, fmt.Errorf("%s: %s: the overrides would have to repeat a credential in it; "+
			"give that a variable of its own", v.Position(), v.Name)
	}
	return value, nil
}

// holdsSecret reports whether what lies under a key may be a credential.
func holdsSecret(key jinja.Value) bool { return secret.MayBeName(jinja.Str(key)) }

// withoutLogin drops the credentials of an upstream, which are not for the site.
func withoutLogin(raw jinja.Value) jinja.Value {
	switch raw := raw.(type) {
	case string:
		return secret.TemplateWithoutCredentials(raw)
	case jinja.Unsafe:
		return jinja.Unsafe(secret.WithoutCredentials(string(raw)))
	}
	return raw
}

// reveal returns settings as Ansible has them once it has read the files, which a plan does not do.
func (l lookups) reveal(settings []setting) []setting {
	revealed := slices.Clone(settings)
	for i, s := range settings {
		revealed[i].value = mapScalars(s.value, nil, func(_ []jinja.Value, leaf jinja.Value) jinja.Value {
			if hidden, ok := l[jinja.Str(leaf)]; ok {
				return hidden
			}
			return leaf
		})
	}
	return revealed
}

// readableByLookup reports whether from_yaml, which knows none of Ansible's tags, finds a variable in a file.
func readableByLookup(file, name string) bool {
	data, err := os.ReadFile(file)
	content := string(data)
	hasTags := strings.Contains(content, "!vault") || strings.Contains(content, "!unsafe")
	if err != nil || hasTags || strings.ContainsAny(file, `\{`) {
		return false
	}
	vars, _, err := ansible.ParseVars(file, content, ansible.FromInventory)
	return err == nil && vars[name] != nil
}

// scalarChange returns a scalar's new value. The path has the keys and indexes that lead to it.
type scalarChange func(path []jinja.Value, leaf jinja.Value) jinja.Value

// mapScalars returns value with each string and number changed.
func mapScalars(value jinja.Value, path []jinja.Value, change scalarChange) jinja.Value {
	switch value := value.(type) {
	case string, jinja.Unsafe, int64, float64:
		return change(path, value)
	case *jinja.Dict:
		changed := jinja.NewDict()
		for key, item := range value.All() {
			changed.Set(key, mapScalars(item, append(path, key), change))
		}
		return changed
	case []jinja.Value:
		changed := make([]jinja.Value, len(value))
		for i, item := range value {
			changed[i] = mapScalars(item, append(path, int64(i)), change)
		}
		return changed
	}
	return value
}
