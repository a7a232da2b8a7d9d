package overrides

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spraycan/spraycan/internal/ansible"
	"github.com/spraycan/spraycan/internal/jinja"
	"github.com/spraycan/spraycan/internal/ref"
)

var secretKey = regexp.MustCompile(`(?i)\['(header|[^']*(password|token|secret|authorization))'\]`)

// withoutSecrets returns a definition with each credential that the inventory spells out replaced by
// a template that reads it from there. Vaulted values and templates hold nothing in clear, and stay.
func withoutSecrets(v *ansible.Variable) (jinja.Value, error) {
	if v.Source != ansible.FromInventory {
		return v.Value, nil
	}
	var failure error
	value := mapStrings(v.Value, "["+jinja.Repr(v.Name)+"]", func(path string, leaf jinja.Value) jinja.Value {
		s, _ := jinja.AsString(leaf)
		_, renders := leaf.(string)
		renders = renders && jinja.IsTemplate(s)
		if ref.WithoutCredentials(s) == s && (renders || !secretKey.MatchString(path)) {
			return leaf
		}
		file, err := filepath.Abs(v.File)
		if renders || err != nil || !readableByLookup(file, v.Name) {
			failure = errors.New("the overrides would have to repeat a credential in it; give that a variable of its own")
			return nil
		}
		return fmt.Sprintf("{{ (lookup('file', %s) | from_yaml)%s }}", jinja.Repr(file), path)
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

// mapStrings returns value with each string changed. A path is a chain of Jinja subscripts.
func mapStrings(value jinja.Value, path string, change func(path string, leaf jinja.Value) jinja.Value) jinja.Value {
	if _, ok := jinja.AsString(value); ok {
		return change(path, value)
	}
	if dict, ok := value.(*jinja.Dict); ok {
		changed := jinja.NewDict()
		for key, item := range dict.All() {
			changed.Set(key, mapStrings(item, path+"["+jinja.Repr(key)+"]", change))
		}
		return changed
	}
	if items, ok := jinja.AsList(value); ok {
		changed := make([]jinja.Value, len(items))
		for i, item := range items {
			changed[i] = mapStrings(item, fmt.Sprintf("%s[%d]", path, i), change)
		}
		return changed
	}
	return value
}
