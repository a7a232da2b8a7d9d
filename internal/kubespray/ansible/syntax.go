package ansible

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/secret/vault"
	"github.com/spraycan/spraycan/internal/yamlfile"
)

// Ansible parses with libyaml 0.2.5, and Go's parser is a port of an older one. Where the two differ,
// a character for private use takes the place of the text while it is parsed.
const (
	// backslash stands for that of \/ and \'. In double quotes Ansible takes only the first, and Go only the second.
	backslash = "\U0010fff0"
	// questionMark stands for a ? within a word, which does not end that word in [] or {}.
	questionMark = "\U0010fff1"
)

var (
	escape = regexp.MustCompile(`\\[\\/']`)
	// innerQuestion leaves out a ? that starts a value, where it marks a key.
	innerQuestion = regexp.MustCompile(`(?:[^\s\[{,?:]|[^\s\[{,?:-][ \t]+|:)\?+`)
	versionLine   = regexp.MustCompile(`\A((?:[ \t]*(?:#.*)?\n|%TAG.*\n)*%YAML[ \t]+1\.)2\b`)
	// unknownAnchor is the one message of the parser that quotes the file.
	unknownAnchor = regexp.MustCompile(`unknown anchor '.*'`)
)

// parse returns the root node, which is null for an empty file.
func (f *file) parse() (*yaml.Node, error) {
	if err := yamlfile.Size([]byte(f.content)); err != nil {
		return nil, fmt.Errorf("%s: %w", f.name, err)
	}
	if json.Valid([]byte(f.content)) {
		return jsonNode(f.content)
	}
	content := insertPlaceholders(strings.TrimPrefix(f.content, byteOrderMark))
	decoder := yaml.NewDecoder(strings.NewReader(content))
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
	check := &syntaxCheck{file: f, anchors: map[string]int{}}
	return first.Content[0], check.node(first.Content[0], false)
}

func (f *file) syntaxError(err error) error {
	if f.key != nil { // The anchor may be a password that starts with *, and lacks its quotes.
		err = errors.New(unknownAnchor.ReplaceAllString(err.Error(), "unknown anchor"))
	}
	return fmt.Errorf("%s: %w", f.name, yamlfile.Explain([]byte(f.content), err))
}

// insertPlaceholders rewrites what Go's parser would read in another way than Ansible's.
func insertPlaceholders(content string) string {
	if strings.Contains(content, "%YAML") {
		content = versionLine.ReplaceAllString(content, "${1}1")
	}
	content = escape.ReplaceAllStringFunc(content, func(pair string) string {
		if pair == `\\` {
			return pair
		}
		return backslash + pair[1:]
	})
	// At the start of a line, libyaml reads a byte order mark as one column of indentation.
	content = strings.ReplaceAll(content, "\n"+byteOrderMark, "\n ")
	if !strings.Contains(content, "?") {
		return content
	}
	return innerQuestion.ReplaceAllStringFunc(content, func(match string) string {
		return strings.ReplaceAll(match, "?", questionMark)
	})
}

// syntaxCheck takes the placeholders out again, and refuses what only Go's parser takes.
type syntaxCheck struct {
	file *file
	// anchors has the line of each.
	anchors map[string]int
}

// collectionTags are those that Ansible knows for a list or a mapping.
var collectionTags = []string{"!!seq", "!!map", "!!set", "!!omap", "!!pairs", "!!python/dict", "!unsafe"}

func (c *syntaxCheck) node(node *yaml.Node, inBrackets bool) error {
	if problem := c.problem(node, inBrackets); problem != "" {
		return fmt.Errorf("%s:%d: %s", c.file.name, node.Line, problem)
	}
	if node.Anchor != "" {
		c.anchors[node.Anchor] = node.Line
	}
	if node.Style&yaml.DoubleQuotedStyle != 0 {
		node.Value = strings.ReplaceAll(node.Value, backslash, "")
	}
	node.Value = strings.ReplaceAll(node.Value, backslash, `\`)
	node.Value = strings.ReplaceAll(node.Value, questionMark, "?")
	for _, child := range node.Content {
		if err := c.node(child, node.Style&yaml.FlowStyle != 0); err != nil {
			return err
		}
	}
	return nil
}

func (c *syntaxCheck) problem(node *yaml.Node, inBrackets bool) string {
	isCollection := node.Kind == yaml.MappingNode || node.Kind == yaml.SequenceNode
	switch {
	case c.anchors[node.Anchor] != 0:
		return fmt.Sprintf("this anchor is also on line %d, and Ansible takes each only once; rename one",
			c.anchors[node.Anchor])
	case node.Style&yaml.DoubleQuotedStyle != 0 && strings.Contains(node.Value, backslash+"'"):
		return `Ansible does not know the escape \' in double quotes; remove the backslash`
	case inBrackets && node.Kind == yaml.ScalarNode && node.Style == 0 && c.hasLooseColon(node.Value):
		return "Ansible cannot read this colon in [] or {}; put a space after it, or the value in quotes"
	case isCollection && !slices.Contains(collectionTags, node.Tag):
		return "Ansible does not know this tag for a list or a mapping; remove it"
	}
	return ""
}

// hasLooseColon reports whether a word has a colon that a comma, a bracket or a question mark follows.
func (c *syntaxCheck) hasLooseColon(word string) bool {
	if !strings.HasSuffix(word, ":") {
		return strings.Contains(word, ":"+questionMark)
	}
	return slices.ContainsFunc([]string{",", "]", "}"}, func(next string) bool {
		return strings.Contains(c.file.content, word+next)
	})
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
