package overrides

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/kubespray/ansible"
	"github.com/spraycan/spraycan/internal/kubespray/jinja"
)

// marshal writes settings so that Ansible, which reads YAML 1.1, gets back the same values.
func marshal(heading string, settings []setting) ([]byte, error) {
	var out bytes.Buffer
	fmt.Fprintf(&out, "# %s\n", strings.ReplaceAll(heading, "\n", "\n# "))
	for i, s := range settings {
		if i == 0 || s.section != settings[i-1].section {
			fmt.Fprintf(&out, "\n# %s\n", s.section.title())
		}
		encoder := yaml.NewEncoder(&out)
		encoder.SetIndent(2)
		if err := errors.Join(encoder.Encode(nodeOf(jinja.NewDict(s.name, s.value))), encoder.Close()); err != nil {
			return nil, fmt.Errorf("%s: %w", s.name, err)
		}
	}
	return out.Bytes(), nil
}

func nodeOf(value jinja.Value) *yaml.Node {
	switch value := value.(type) {
	case nil:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}
	case bool, int64:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(value)}
	case float64:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: floatText(value)}
	case jinja.Unsafe:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!unsafe", Style: yaml.DoubleQuotedStyle, Value: string(value)}
	case ansible.Vaulted:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!vault", Style: yaml.LiteralStyle, Value: value.Ciphertext}
	case *jinja.Dict:
		node := &yaml.Node{Kind: yaml.MappingNode}
		for key, item := range value.All() {
			node.Content = append(node.Content, nodeOf(key), nodeOf(item))
		}
		return node
	}
	if items, ok := jinja.AsList(value); ok {
		node := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
		for _, item := range items {
			child := nodeOf(item)
			if node.Content = append(node.Content, child); child.Kind != yaml.ScalarNode || child.Style != 0 || strings.Contains(child.Value, ":") {
				node.Style = 0
			}
		}
		return node
	}
	return stringNode(jinja.Str(value))
}

var (
	plainWord = regexp.MustCompile(`^[A-Za-z_/]([\w./:@+-]*[\w/])?$`)
	reserved  = regexp.MustCompile(`(?i)^(y|n|yes|no|on|off|true|false|null)$`)
	armor     = regexp.MustCompile(`^-----BEGIN [ -~\n]*-----\n$`)
)

func stringNode(s string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Value: s, Style: yaml.DoubleQuotedStyle}
	switch {
	case plainWord.MatchString(s) && !reserved.MatchString(s):
		node.Style = 0
	case armor.MatchString(s):
		node.Style = yaml.LiteralStyle
	}
	return node
}

// floatText always has a dot, without which YAML 1.1 reads an integer or a string.
func floatText(f float64) string {
	s := strconv.FormatFloat(f, 'f', -1, 64)
	switch {
	case math.IsNaN(f) || math.IsInf(f, 0):
		return strings.NewReplacer("NaN", ".nan", "Inf", ".inf").Replace(s)
	case !strings.Contains(s, "."):
		return s + ".0"
	}
	return s
}
