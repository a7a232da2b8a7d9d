package manifests

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/ref"
)

// Vars are Ansible's extra variables, as the text of a YAML mapping. They stay text because
// Ansible reads YAML 1.1, where spelling, tags and key order all matter.
type Vars string

// UnmarshalYAML keeps the mapping as text.
func (v *Vars) UnmarshalYAML(node *yaml.Node) error {
	if len(node.Content) == 0 {
		return nil
	}
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(node), encoder.Close())
	*v = Vars(out.String())
	return err
}

var expression = regexp.MustCompile(`\{\{.*?\}\}`)

func (p *parser) checkVars(node *yaml.Node) {
	if node.Kind != yaml.MappingNode {
		p.Reportf("vars", "expected `name: value` pairs for vars")
		return
	}
	for pair := range slices.Chunk(node.Content, 2) {
		path := "vars." + pair[0].Value
		if p.Lines[path] != 0 {
			p.Reportf(path, "%s is set again on line %d", path, pair[0].Line)
		}
		p.Lines[path] = pair[0].Line
		if secret := findSecret(pair[0].Value, pair[1]); secret != "" {
			p.Reportf(path, "%s holds %s, and vars travel in the lock and the bundle; set it in the inventory instead", path, secret)
		}
	}
}

// findSecret says what kind of secret the value under key holds, if any.
func findSecret(key string, node *yaml.Node) string {
	literal := node.Value != "" && !strings.Contains(node.Value, "{{")
	switch {
	case node.Tag == "!vault" || strings.HasPrefix(strings.TrimSpace(node.Value), "$ANSIBLE_VAULT"):
		return "a vaulted value"
	case strings.Contains(node.Value, "PRIVATE KEY-----"):
		return "a private key"
	case ref.HasCredentials(expression.ReplaceAllString(node.Value, " ")):
		return "a URL with credentials"
	case literal && ref.NamesSecret(key) && node.Decode(new(bool)) != nil:
		return "a credential"
	}
	for i, child := range node.Content {
		name := ""
		if node.Kind == yaml.SequenceNode {
			name = key
		} else if i%2 == 1 {
			name = node.Content[i-1].Value
		}
		if secret := findSecret(name, child); secret != "" {
			return secret
		}
	}
	return ""
}
