package overrides

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/ansible"
	"github.com/spraycan/spraycan/internal/jinja"
	"github.com/spraycan/spraycan/internal/ref"
)

// holdsSecret reports whether what lies under a key may be a credential.
func holdsSecret(key jinja.Value) bool {
	name := jinja.Str(key)
	namesLabel := name == "key" || name == "topologyKey" // as in a toleration or an affinity
	return name == "header" || ref.IsSecretName(name) && !namesLabel
}

// withoutSecrets returns a definition with each credential that the inventory spells out replaced by
// a template that reads it from there. Vaulted values and templates stay as they are.
func withoutSecrets(v *ansible.Variable) (jinja.Value, error) {
	if v.Source != ansible.FromInventory {
		return v.Value, nil
	}
	var failure error
	value := mapScalars(v.Value, []jinja.Value{v.Name}, func(path []jinja.Value, leaf jinja.Value) jinja.Value {
		s := jinja.Str(leaf)
		_, renders := leaf.(string)
		renders = renders && jinja.IsTemplate(s)
		if ref.WithoutCredentials(s) == s && (renders || !slices.ContainsFunc(path, holdsSecret)) {
			return leaf
		}
		file, err := filepath.Abs(v.File)
		if renders || err != nil || !readableByLookup(file, v.Name) {
			failure = errors.New("the overrides would have to repeat a credential in it; give that a variable of its own")
			return nil
		}
		expression := "(lookup('file', " + jinja.Repr(file) + ") | from_yaml)"
		for _, key := range path {
			expression += "[" + jinja.Repr(key) + "]"
		}
		return "{{ " + expression + " }}"
	})
	if failure != nil {
		return nil, fmt.Errorf("%s: %s: %w", v.Position(), v.Name, failure)
	}
	return value, nil
}

// readableByLookup reports whether from_yaml, which knows none of Ansible's tags, finds a variable in a file.
func readableByLookup(file, name string) bool {
	data, err := os.ReadFile(file)
	content := string(data)
	if err != nil || strings.Contains(content, "!vault") || strings.Contains(content, "!unsafe") || strings.ContainsAny(file, `\{`) {
		return false
	}
	vars, _, err := ansible.ParseVars(file, content, ansible.FromInventory)
	return err == nil && vars[name] != nil
}

// mapScalars returns value with each string and number changed. A path has the keys and indexes that lead to one.
func mapScalars(value jinja.Value, path []jinja.Value, change func(path []jinja.Value, leaf jinja.Value) jinja.Value) jinja.Value {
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
