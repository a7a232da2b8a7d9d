package ansible

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/vault"
	"github.com/spraycan/spraycan/internal/yamlcheck"
)

// Ansible parses with libyaml 0.2.5, and Go's parser is a port of an older one. Where the two differ,
// a character for private use takes the place of the text while it is parsed.
const (
	// escapedSlash stands for \/, which is an escape in double quotes.
	escapedSlash = "\U0010fff0"
	// questionMark stands for a ? within a word, which does not end that word in [] or {}.
	questionMark = "\U0010fff1"
)

var (
	escape = regexp.MustCompile(`\\[\\/]`)
	// innerQuestion leaves out a ? that starts a value, where it marks a key.
	innerQuestion = regexp.MustCompile(`(?:[^\s\[{,?:]|[^\s\[{,?:-][ \t]+|:)\?+`)
	versionLine   = regexp.MustCompile(`\A((?:[ \t]*(?:#.*)?\n|%TAG.*\n)*%YAML[ \t]+1\.)2\b`)
	// unknownAnchor is the one message of the parser that quotes the file.
	unknownAnchor = regexp.MustCompile(`unknown anchor '.*'`)
)

// parse returns the root node, which is null for an empty file.
func (f *file) parse() (*yaml.Node, error) {
	if err := yamlcheck.Size([]byte(f.content)); err != nil {
		return nil, fmt.Errorf("%s: %w", f.name, err)
	}
	if json.Valid([]byte(f.content)) {
		return jsonNode(f.content)
	}
	content := strings.TrimPrefix(f.content, byteOrderMark)
	if before, _, found := strings.Cut(content, "\n"+byteOrderMark); found {
		return nil, fmt.Errorf("%s:%d: the line starts with a byte order mark, as where two files were joined, "+
			"and Ansible cannot read that; remove it", f.name, strings.Count(before, "\n")+2)
	}
	decoder := yaml.NewDecoder(strings.NewReader(disguise(content)))
	var first, second yaml.Node
	err := decoder.Decode(&first)
	if errors.Is(err, io.EOF) {
		return &yaml.Node{Kind: yaml.ScalarNode}, nil
	}
	if err != nil {
		return nil, f.syntaxError(err)
	}
	err = decoder.Decode(&second)
	if err == nil {
		return nil, fmt.Errorf("%s:%d: a second YAML document starts here, and Ansible reads only one; remove the ---",
			f.name, second.Line)
	}
	if !errors.Is(err, io.EOF) {
		return nil, f.syntaxError(err)
	}
	restore(&first)
	return first.Content[0], nil
}

func (f *file) syntaxError(err error) error {
	if f.key != nil { // The anchor may be a password that starts with *, and lacks its quotes.
		err = errors.New(unknownAnchor.ReplaceAllString(err.Error(), "unknown anchor"))
	}
	return fmt.Errorf("%s: %w", f.name, yamlcheck.Explain([]byte(f.content), err))
}

func disguise(content string) string {
	if strings.Contains(content, "%YAML") {
		content = versionLine.ReplaceAllString(content, "${1}1")
	}
	content = escape.ReplaceAllStringFunc(content, func(pair string) string {
		return strings.Replace(pair, `\/`, escapedSlash, 1)
	})
	if !strings.Contains(content, "?") {
		return content
	}
	return innerQuestion.ReplaceAllStringFunc(content, func(match string) string {
		return strings.ReplaceAll(match, "?", questionMark)
	})
}

func restore(node *yaml.Node) {
	slash := `\/`
	if node.Style&yaml.DoubleQuotedStyle != 0 {
		slash = "/"
	}
	node.Value = strings.ReplaceAll(node.Value, escapedSlash, slash)
	node.Value = strings.ReplaceAll(node.Value, questionMark, "?")
	for _, child := range node.Content {
		restore(child)
	}
}

// ReadExtraVars reads the YAML or JSON of one -e, which may be a vault. It returns nil for an empty one.
func ReadExtraVars(name string, r io.Reader, keys *vault.Keyring) (*yaml.Node, error) {
	f, err := readFile(name, r, keys)
	if err != nil {
		return nil, err
	}
	root, err := f.parse()
	if err != nil {
		return nil, err
	}
	_, err = (&document{file: f, source: FromExtraVars}).vars(root)
	if err != nil || root.Kind != yaml.MappingNode {
		return nil, err
	}
	return root, nil
}
