package ansible

import (
	"encoding/json"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// jsonReader builds YAML nodes from JSON. Ansible tries JSON first, and the two
// disagree on tabs, escapes and numbers such as 1e3.
type jsonReader struct {
	*json.Decoder
	content string
	offset  int64
	line    int
}

func jsonNode(content string) (*yaml.Node, error) {
	reader := &jsonReader{Decoder: json.NewDecoder(strings.NewReader(content)), content: content, line: 1}
	reader.UseNumber()
	return reader.node()
}

func (r *jsonReader) node() (*yaml.Node, error) {
	token, err := r.Token()
	if err != nil {
		return nil, err
	}
	r.line += strings.Count(r.content[r.offset:r.InputOffset()], "\n")
	r.offset = r.InputOffset()
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: r.line, Value: fmt.Sprint(token)}
	switch token := token.(type) {
	case json.Delim:
		return r.collection(node, token)
	case string:
		node.Tag = "!!str"
		node.Style = yaml.DoubleQuotedStyle
	case json.Number:
		if strings.ContainsAny(node.Value, ".eE") {
			node.Tag = "!!float"
			node.Style = yaml.TaggedStyle
		}
	case nil:
		node.Value = "null"
	}
	return node, nil
}

func (r *jsonReader) collection(node *yaml.Node, opening json.Delim) (*yaml.Node, error) {
	node.Kind = yaml.SequenceNode
	for r.More() {
		item, err := r.node()
		if err != nil {
			return nil, err
		}
		node.Content = append(node.Content, item)
	}
	if _, err := r.Token(); err != nil || opening == '[' {
		return node, err
	}
	node.Kind = yaml.MappingNode
	// ansible-inventory writes a tagged value as {"__ansible_vault": "..."}.
	if len(node.Content) == 2 {
		if key := node.Content[0].Value; key == "__ansible_vault" || key == "__ansible_unsafe" {
			node = node.Content[1]
			node.Tag = "!" + strings.TrimPrefix(key, "__ansible_")
		}
	}
	return node, nil
}
