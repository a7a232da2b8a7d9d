package deploy

import (
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/ansible"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/jinja"
	"github.com/spraycan/spraycan/internal/progress"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
)

const maxVarsFile = 16 << 20

// extraVars are the mappings given with -e. They change what kubespray fetches as the inventory
// does, so the bundle has to cover them too.
type extraVars []*yaml.Node

// readExtraVars takes the values of -e. No error quotes one, which may be a password.
func readExtraVars(values []string) (extraVars, error) {
	var all extraVars
	for _, value := range values {
		name, content := "-e", value
		if path, isFile := strings.CutPrefix(value, "@"); isFile {
			if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
				continue // A pipe can be read only once, and Ansible reports a file that is missing.
			}
			data, err := text.ReadFile(path, maxVarsFile)
			if err != nil {
				return nil, fault.Usage.Wrap(err)
			}
			name, content = path, string(data)
		} else if !strings.HasPrefix(value, "{") {
			all = append(all, assignments(value))
			continue
		}
		_, _, err := ansible.ParseVars(name, content, ansible.FromExtraVars)
		if errors.Is(err, ansible.ErrEncryptedFile) {
			continue
		}
		if err == nil {
			all, err = all.with(content)
		}
		if err != nil {
			return nil, fault.Usage.Errorf("the extra variables cannot be read: %w", err)
		}
	}
	return all, nil
}

func (e extraVars) with(content string) (extraVars, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(content), &document); err != nil || len(document.Content) == 0 || document.Content[0].Kind != yaml.MappingNode {
		return e, err
	}
	return append(e, document.Content[0]), nil
}

var assignment = regexp.MustCompile(`(?s)(\w+)=(?:"((?:\\.|[^"])*)"|'([^']*)'|((?:\{\{.*?\}\}|\{%.*?%\}|\S)*))`)

// assignments reads `a=1 b="x y"`, whose values are all strings.
func assignments(s string) *yaml.Node {
	mapping := &yaml.Node{Kind: yaml.MappingNode}
	for _, match := range assignment.FindAllStringSubmatch(s, -1) {
		for _, scalar := range []string{match[1], strings.Join(match[2:], "")} {
			mapping.Content = append(mapping.Content, &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: scalar})
		}
	}
	return mapping
}

// merged returns one YAML mapping, in which the last definition of a name counts.
func (e extraVars) merged() (string, error) {
	lastFirst := slices.Clone(e)
	slices.Reverse(lastFirst)
	data, err := yaml.Marshal(&yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{
		{Kind: yaml.ScalarNode, Value: "<<"}, {Kind: yaml.SequenceNode, Content: lastFirst},
	}})
	return string(data), err
}

// over returns a bundle as if its spec had these variables too.
func (e extraVars) over(installed *site.Bundle) (*site.Bundle, error) {
	if len(e) == 0 {
		return installed, nil
	}
	fromSpec, err := extraVars{}.with(string(installed.Lock.Vars))
	if err != nil {
		return nil, err
	}
	vars, err := append(fromSpec, e...).merged()
	manifest, lock := *installed.Manifest, *installed.Lock
	manifest.Lock, lock.Vars = &lock, manifests.Vars(vars)
	return &site.Bundle{Manifest: &manifest}, err
}

// removeFrom takes these variables out of the overrides, where they would be of no use, as the
// user's -e comes last, and would leave passwords on disk.
func (e extraVars) removeFrom(overrides []byte, log *progress.Log) ([]byte, error) {
	if len(e) == 0 {
		return overrides, nil
	}
	merged, mergeErr := e.merged()
	given, _, givenErr := ansible.ParseVars("-e", merged, ansible.FromExtraVars)
	made, _, madeErr := ansible.ParseVars("overrides.yml", string(overrides), ansible.FromExtraVars)
	var document yaml.Node
	if err := errors.Join(mergeErr, givenErr, madeErr, yaml.Unmarshal(overrides, &document)); err != nil {
		return nil, err
	}
	var kept []*yaml.Node
	for pair := range slices.Chunk(document.Content[0].Content, 2) {
		if name := pair[0].Value; given[name] == nil {
			kept = append(kept, pair...)
		} else if !ansible.HasVaulted(given[name].Value) && !jinja.Equal(given[name].Value, made[name].Value) {
			log.Warnf("-e replaces %s, by which the overrides point kubespray at the site; set it in the inventory, where they build on it", name)
		}
	}
	document.Content[0].Content = kept
	return yaml.Marshal(&document)
}
