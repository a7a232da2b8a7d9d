package ansible

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/internal/yamlfile"
)

// Marshal writes a value so that Ansible, which reads YAML 1.1, gets back the same.
func Marshal(value jinja.Value) ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(nodeOf(value)), encoder.Close())
	return out.Bytes(), err
}

func nodeOf(value jinja.Value) *yaml.Node {
	switch value := value.(type) {
	case nil:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}
	case bool, int64:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(value)}
	case float64:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: yamlfile.FormatFloat(value)}
	case jinja.Unsafe:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!unsafe", Style: yaml.DoubleQuotedStyle, Value: string(value)}
	case Vaulted:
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
			node.Content = append(node.Content, child)
			if child.Kind != yaml.ScalarNode || child.Style != 0 || strings.Contains(child.Value, ":") {
				node.Style = 0
			}
		}
		return node
	}
	return stringNode(jinja.Str(value))
}

var (
	plainWord = regexp.MustCompile(`^[A-Za-z_/]([\w./:@+-]*[\w/])?$`)
	armor     = regexp.MustCompile(`^-----BEGIN [ -~\n]*-----\n$`)
)

func stringNode(s string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Value: s, Style: yaml.DoubleQuotedStyle}
	switch {
	case plainWord.MatchString(s) && yamlfile.TypeOf(s) == yamlfile.String:
		node.Style = 0
	case armor.MatchString(s):
		node.Style = yaml.LiteralStyle
	}
	return node
}
