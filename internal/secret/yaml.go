package secret

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/yamlfile"
)

const (
	// maxNesting bounds how many documents inside strings are parsed, one within the other.
	// Deeper ones are read as lines.
	maxNesting = 4
	// maxFindings bounds what is reported of one file.
	maxFindings = 1000
)

var (
	bareFlag    = regexp.MustCompile(`^--[\w-]+$`)
	commentMark = regexp.MustCompile(`(?m)^\s*#+ ?`)
	// prose is where an API describes its fields, often with examples.
	prose = []string{"description", "openAPIV3Schema"}
)

// place is where a value lies.
type place struct {
	path, name string
	line       int
	// inMetadata is set for annotations and labels, and inSecret for the entries of a Secret.
	inMetadata, inSecret bool
	// inGenerator is set below a kustomization's secretGenerator.
	inGenerator bool
	// refers is set where a mapping also names a Secret, so that a secretKey is one of its keys.
	refers  bool
	nesting int
}

func (p place) below(key string) string { return strings.Trim(p.path+"."+key, ".") }

// search gathers the secrets of one file or value.
type search struct {
	found []Finding
	// secretNames are the Secrets that the documents define or mount.
	secretNames []string
	// noShell is set for Ansible's variables, in which a "$" is mostly a plain character.
	noShell bool
	// followed has the aliases that were searched, each under one name.
	followed map[aliasUse]bool
}

func newSearch() *search { return &search{followed: map[aliasUse]bool{}} }

type aliasUse struct {
	target *yaml.Node
	name   string
}

// InYAML returns the secrets in a parsed document of Ansible's variables, each under its path.
func InYAML(node *yaml.Node) []Finding {
	s := newSearch()
	s.noShell = true
	s.noteSecretNames(node)
	s.node(place{}, node)
	return s.found
}

// InComment reports whether a comment of YAML holds a secret, as a setting that is commented out may.
func InComment(comment string) bool {
	return InValue("", commentMark.ReplaceAllString(comment, ""))
}

func (s *search) add(kind Kind, key string, line int) {
	finding := Finding{kind, key, line}
	if len(s.found) < maxFindings && !slices.Contains(s.found, finding) { // Two expansions may find the same.
		s.found = append(s.found, finding)
	}
}

// parseDocuments returns nil unless text is YAML or JSON with a mapping or a list in each document.
func parseDocuments(text string) (documents []*yaml.Node) {
	if yamlfile.Size([]byte(text)) != nil {
		return nil
	}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return documents
		}
		if err != nil {
			return nil
		}
		root := document.Content[0]
		if root.Kind == yaml.ScalarNode && root.Tag != "!!null" {
			return nil
		}
		documents = append(documents, root)
	}
}

// text searches a file or a string, as YAML where it is that, and else line by line.
func (s *search) text(at place, text string, form format) {
	if !hasHint(text) {
		return
	}
	parse := func(text string) []*yaml.Node {
		if form != anyFormat || at.nesting >= maxNesting {
			return nil
		}
		return parseDocuments(text)
	}
	if documents := parse(text); documents != nil && !slices.ContainsFunc(documents, hasBareTag) {
		s.documents(at, documents)
		return
	}
	before := len(s.found)
	for _, expansion := range expansions(text) {
		if documents := parse(expansion); documents != nil {
			s.documents(at, documents)
		} else {
			found := inLines(expansion, form == program)
			if form == anyFormat && at.nesting < maxNesting {
				found = append(found, inBrokenSecrets(expansion, at.nesting, found)...)
			}
			s.addAll(at, found)
		}
	}
	reported := s.found[before:]
	s.addAll(at, slices.DeleteFunc(inTags(text), func(inTag Finding) bool {
		return slices.ContainsFunc(reported, func(f Finding) bool { return f.Line == at.line+inTag.Line })
	}))
}

// hasBareTag reports whether a template's tag stands outside quotes, where YAML takes it for a mapping.
func hasBareTag(node *yaml.Node) bool {
	if node.Kind == yaml.MappingNode && len(node.Content) > 0 && node.Content[0].Kind == yaml.MappingNode {
		return true
	}
	return slices.ContainsFunc(node.Content, hasBareTag)
}

func (s *search) addAll(at place, found []Finding) {
	for _, finding := range found {
		s.add(finding.Kind, at.below(finding.Key), at.line+max(finding.Line, 1))
	}
}

func (s *search) documents(at place, documents []*yaml.Node) {
	for _, document := range documents {
		s.noteSecretNames(document)
	}
	for _, document := range documents {
		inner := place{path: at.path, line: at.line, nesting: at.nesting + 1}
		kind := field(document, "kind").Value
		name := field(field(document, "metadata"), "name").Value
		if kind != "" && name != "" {
			inner.path = at.below(kind + "/" + name)
		}
		s.node(inner, document)
	}
}

// field returns the value under a key, or an empty node.
func field(mapping *yaml.Node, key string) *yaml.Node {
	for i := 0; mapping.Kind == yaml.MappingNode && i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return mapping.Content[i+1]
		}
	}
	return &yaml.Node{}
}

func (s *search) noteSecretNames(node *yaml.Node) {
	names := []string{field(node, "secretName").Value}
	if field(node, "kind").Value == "Secret" {
		names = append(names, field(field(node, "metadata"), "name").Value)
	}
	for _, name := range names {
		if name != "" {
			s.secretNames = append(s.secretNames, name)
		}
	}
	for _, child := range node.Content {
		s.noteSecretNames(child)
	}
}

// node searches a node. Here at.line is the number of lines before its document.
func (s *search) node(at place, node *yaml.Node) {
	switch node.Kind {
	case yaml.AliasNode:
		use := aliasUse{node.Alias, at.name}
		if node.Alias.Kind == yaml.ScalarNode && !s.followed[use] {
			s.followed[use] = true
			s.node(at, node.Alias)
		}
	case yaml.ScalarNode:
		if node.Tag == "!!null" || node.Tag == "!vault" {
			return
		}
		at.line += node.Line - 1
		if node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
			at.line++
		}
		s.scalar(at, node.Value)
	case yaml.MappingNode:
		s.mapping(at, node)
	default:
		s.list(at, node)
	}
}

func (s *search) list(at place, list *yaml.Node) {
	for i, item := range list.Content {
		inner := at
		inner.name = singular(at.name)
		if list.Kind == yaml.SequenceNode {
			name := field(item, "name").Value
			if !shortWord.MatchString(name) {
				name = ""
			}
			inner.path = at.path + "[" + cmp.Or(name, strconv.Itoa(i)) + "]"
		}
		// A command's flag and its value are two items.
		if i > 0 && bareFlag.MatchString(list.Content[i-1].Value) && !strings.HasPrefix(item.Value, "-") {
			inner.name = list.Content[i-1].Value
		}
		s.node(inner, item)
	}
}

// singular turns "passwords" into "password", as each of them is one.
func singular(name string) string {
	one, isPlural := strings.CutSuffix(name, "s")
	if isPlural && hasHint(name) && !IsName(name) && IsName(one) {
		return one
	}
	return name
}

func (s *search) mapping(at place, mapping *yaml.Node) {
	isSecret := field(mapping, "kind").Value == "Secret"
	refers := slices.ContainsFunc([]string{"secretName", "existingSecret", "remoteRef"}, func(key string) bool {
		return field(mapping, key).Value != "" || len(field(mapping, key).Content) > 0
	})
	each := singular(at.name)
	isOneSecret := hasHint(at.name) && IsName(at.name)
	for pair := range slices.Chunk(mapping.Content, 2) {
		key := pair[0].Value
		if slices.Contains(prose, key) {
			continue
		}
		inner := place{path: at.below(key), name: key, line: at.line, refers: refers, nesting: at.nesting}
		inner.inMetadata = at.name == "annotations" || at.name == "labels"
		inner.inSecret = isSecret && (key == "data" || key == "stringData") || at.inSecret
		inner.inGenerator = key == "secretGenerator" || at.inGenerator
		switch {
		case key == "value": // as in a container's env
			inner.name = cmp.Or(field(mapping, "name").Value, field(mapping, "key").Value, at.name)
		case each != at.name && pair[1].Kind == yaml.ScalarNode && !publicEntry.MatchString(snakeCase(key)):
			inner.name = each
		case isOneSecret && pair[1].Kind == yaml.ScalarNode && !hasHint(key): // as in password: {prod: …}
			inner.name = at.name + "_" + key
		}
		if at.inSecret && at.name == "data" {
			s.encodedEntry(inner, pair[1])
			continue
		}
		s.node(inner, pair[1])
	}
}

// encodedEntry searches an entry of a Secret's data, which is in base64.
func (s *search) encodedEntry(at place, entry *yaml.Node) {
	decoded := decodeBase64(entry.Value)
	if len(decoded) == 0 || !utf8.Valid(decoded) || bytes.ContainsRune(decoded, 0) {
		s.node(at, entry)
		return
	}
	inner := newSearch()
	inner.scalar(at, string(decoded))
	for _, finding := range inner.found {
		s.add(finding.Kind, finding.Key, at.line+entry.Line)
	}
}

// scalar searches one string. Here at.line is the number of lines before it.
func (s *search) scalar(at place, value string) {
	if kind := keyInValue(value); kind != "" {
		s.add(kind, at.path, at.line+1)
		return
	}
	if at.inGenerator {
		at, value = generatedEntry(at, value)
	}
	if at.inSecret || hasHint(at.name) {
		for _, expansion := range expansions(value) {
			if s.isCredential(at, strings.TrimSpace(expansion)) {
				s.add(Credential, at.path, at.line+1)
				return
			}
		}
	}
	form := anyFormat
	mayBeDocument := strings.Contains(strings.TrimSpace(value), "\n") || strings.HasPrefix(value, `{"`)
	if !mayBeDocument || strings.HasPrefix(value, "#!") {
		form = lines
	}
	s.text(at, value, form)
}

// generatedEntry reads an item of a secretGenerator as the entry of a Secret that it becomes.
func generatedEntry(at place, item string) (place, string) {
	name, value, hasName := strings.Cut(item, "=")
	switch {
	case at.name == "literals" && hasName:
	case at.name == "files" || at.name == "envs":
		value = "the content of a file"
	default:
		return at, item
	}
	at.name = name
	at.inSecret = true
	return at, value
}

func keyInValue(value string) Kind {
	const shortestKey = 32
	if len(value) < shortestKey {
		return ""
	}
	return KeyKind([]byte(value))
}

func (s *search) isCredential(at place, value string) bool {
	snake := snakeCase(at.name)
	namesSecret := objectName.MatchString(value) && !looksRandom(value) && strings.HasSuffix(snake, "secret")
	switch {
	case namesSecret && !at.inSecret && (at.inMetadata || slices.Contains(s.secretNames, value)):
		return false
	case at.refers && strings.HasSuffix(at.name, "Key") && plainWords.MatchString(value):
		return false
	case isCredential(at.name, value):
		return true
	case s.noShell && isSecretName(snake) && isCredential(at.name, withPlainDollars(value)):
		return !placeholder.MatchString(value)
	}
	return at.inSecret && isPrivateEntry(at.name, value)
}
