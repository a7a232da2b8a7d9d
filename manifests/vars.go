package manifests

import (
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/secret"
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
		if holdsVault(pair[1]) {
			p.Reportf(path, "%s holds a vaulted value, and vars travel in the lock; set it in the inventory", path)
		}
	}
	dropSecretComments(node)
}

func holdsVault(node *yaml.Node) bool {
	isVaulted := node.Tag == "!vault" || strings.HasPrefix(strings.TrimSpace(node.Value), "$ANSIBLE_VAULT")
	return isVaulted || slices.ContainsFunc(node.Content, holdsVault)
}

// dropSecretComments keeps a password that is commented out from travelling with the text around it.
func dropSecretComments(node *yaml.Node) {
	for _, comment := range []*string{&node.HeadComment, &node.LineComment, &node.FootComment} {
		if secret.InComment(*comment) {
			*comment = ""
		}
	}
	for _, child := range node.Content {
		dropSecretComments(child)
	}
}
