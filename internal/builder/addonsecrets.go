package builder

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/ref"
	"github.com/spraycan/spraycan/internal/yamlcheck"
)

// publicMark, in a comment on its line, lets through a value that only looks like a credential.
const publicMark = "not a secret"

var (
	pemKey     = regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(\s|\\[rn])*[\w+/-]{9}`)
	encodedPEM = regexp.MustCompile(`LS0tLS1CRUdJTi[\w+/]{34}`) // as in a Secret or a kubeconfig

	assignment = regexp.MustCompile(`(?:-[\w-]+=)?([\w.-]+)=["']?([^\s"']*)`)
	// standIn is a value that is filled in later, is a switch, or says where the credential is.
	standIn = regexp.MustCompile(`(?i)\$[{(]|(^|[/:=])\$\w|\{[{%]|^(\.*/|[<\x60])|^(true|false|yes|no|always|on_create|)$`)
	// code is what a program, rather than a person, puts after "=".
	code   = regexp.MustCompile(`^[\w.]+([(\[]|[,)]+:?$)`)
	anyURL = regexp.MustCompile(`\w://[^\s"']+`)
)

// checkSecrets refuses a file of an addon, or values, with a credential that is spelled out.
func checkSecrets(name string, data []byte, mayBeYAML bool) error {
	if holdsPrivateKey(data) {
		return fmt.Errorf("%s holds a private key, which must not reach a bundle; keep it in a Secret that you make inside the gap", name)
	}
	if bytes.Contains(data, []byte{0}) {
		return nil
	}
	found := secrets{}
	if !mayBeYAML || !found.inYAML(data) {
		found.inText(string(data), 1)
	}
	var problems []error
	lines := strings.Split(string(data), "\n")
	for _, line := range slices.Sorted(maps.Keys(found)) {
		if line > len(lines) || !strings.Contains(lines[line-1], publicMark) {
			problems = append(problems, fmt.Errorf("%s:%d: %s is a credential, which must not reach a bundle; "+
				"keep it in a Secret that you make inside the gap, or, in a file other than the spec, end the line with `# %s`", name, line, found[line], publicMark))
		}
	}
	return errors.Join(problems...)
}

func holdsPrivateKey(data []byte) bool {
	return pemKey.Match(data) || slices.ContainsFunc(encodedPEM.FindAll(data, -1), func(start []byte) bool {
		decoded, _ := base64.StdEncoding.DecodeString(string(start)) // What does not decode is no key.
		return bytes.Contains(decoded, []byte("PRIVATE KEY"))
	})
}

// secrets says what each line with a credential calls it.
type secrets map[int]string

func namesSecret(name string) bool {
	return name == ".dockerconfigjson" || ref.NamesSecret(ref.SnakeCase(name))
}

func (s secrets) inSetting(name, value string, line int) {
	// A chart's secretKey is often the name of a key in a Secret.
	if namesSecret(name) && !standIn.MatchString(value) && (!strings.HasSuffix(name, "Key") || !namesSecret(value)) {
		s[line] = "the value of " + name
	}
}

func (s secrets) inText(content string, line int) {
	for text := range strings.Lines(content) {
		for _, match := range assignment.FindAllStringSubmatch(text, -1) {
			if !code.MatchString(match[2]) {
				s.inSetting(match[1], match[2], line)
			}
		}
		if slices.ContainsFunc(anyURL.FindAllString(text, -1), func(url string) bool { return hasLogin(url) && !standIn.MatchString(url) }) {
			s[line] = "a part of the URL"
		}
		line++
	}
}

var userOnly = regexp.MustCompile(`://[\w.-]{1,16}@`) // as in ssh://git@host, and too short for a token

func hasLogin(url string) bool { return ref.HasCredentials(userOnly.ReplaceAllString(url, "://")) }

// inYAML reports whether data is YAML.
func (s secrets) inYAML(data []byte) bool {
	if yamlcheck.Size(data) != nil {
		return false
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); err != nil {
			return errors.Is(err, io.EOF)
		}
		s.inNode(&document, "")
	}
}

func (s secrets) inNode(node *yaml.Node, name string) {
	switch {
	case name == "description" || node.Tag == "!vault":
	case node.Kind == yaml.ScalarNode && node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		s.inSetting(name, node.Value, node.Line)
		s.inText(node.Value, node.Line+1)
	case node.Kind == yaml.ScalarNode && node.Tag != "!!null":
		s.inSetting(name, node.Value, node.Line)
		s.inText(strings.ReplaceAll(node.Value, "\n", " "), node.Line)
	case node.Kind == yaml.MappingNode:
		variable := ""
		for pair := range slices.Chunk(node.Content, 2) {
			key := pair[0].Value
			switch key {
			case "name":
				variable = pair[1].Value
			case "value": // as in a container's env
				key = variable
			}
			s.inNode(pair[1], key)
		}
	default:
		for _, child := range node.Content {
			s.inNode(child, "")
		}
	}
}
