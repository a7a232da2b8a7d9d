package deploy

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/kubespray/ansible"
	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/internal/secret/vault"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/ui"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/overrides"
)

// extraVars are the mappings given with -e. They change what kubespray fetches as the inventory
// does, so the bundle has to cover them too. They may be decrypted, and are never written.
type extraVars struct {
	mappings []*yaml.Node
	// lock judges their gaps.
	lock *manifests.Lock
}

// readExtraVars takes the values of -e. No error quotes one, which may be a password.
func readExtraVars(values []string, keys *vault.Keyring) (extraVars, error) {
	var all extraVars
	for _, value := range values {
		mapping, err := readExtra(value, keys)
		if errors.Is(err, ansible.ErrEncryptedFile) {
			return all, fault.Missing.Errorf("%w, and may set any version, URL or switch; %s", err, vault.HowToGive)
		}
		if err != nil {
			return all, fault.Usage.Errorf("the extra variables cannot be read: %w", err)
		}
		if mapping != nil {
			all.mappings = append(all.mappings, mapping)
		}
	}
	return all, nil
}

func readExtra(value string, keys *vault.Keyring) (*yaml.Node, error) {
	path, isFile := strings.CutPrefix(value, "@")
	switch {
	case strings.HasPrefix(value, "{") || strings.HasPrefix(value, "["):
		return ansible.ReadExtraVars("-e", strings.NewReader(value), keys)
	case !isFile:
		return assignments(value), nil
	}
	path = expandHome(path) // A shell leaves the ~ after an @.
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is no plain file, and spraycan and each playbook of the run have to read it; "+
			"put the variables in a file, which ansible-vault may encrypt", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return ansible.ReadExtraVars(path, file, keys)
}

var assignment = regexp.MustCompile(`(?s)(\w+)=(?:"((?:\\.|[^"])*)"|'([^']*)'|((?:\{\{.*?\}\}|\{%.*?%\}|\S)*))`)

// assignments reads `a=1 b="x y"`, whose values are all strings.
func assignments(s string) *yaml.Node {
	mapping := &yaml.Node{Kind: yaml.MappingNode}
	for _, match := range assignment.FindAllStringSubmatch(s, -1) {
		name := match[1]
		value := strings.Join(match[2:], "") // Only one of the three forms has matched.
		mapping.Content = append(mapping.Content, quoted(name), quoted(value))
	}
	return mapping
}

func quoted(s string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: s}
}

// merged returns one YAML mapping, in which the last definition of a name counts.
func (e extraVars) merged() (string, error) {
	lastFirst := slices.Clone(e.mappings)
	slices.Reverse(lastFirst)
	data, err := yaml.Marshal(&yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{
		{Kind: yaml.ScalarNode, Value: "<<"}, {Kind: yaml.SequenceNode, Content: lastFirst},
	}})
	return string(data), err
}

// addTo returns a bundle as if its spec had these variables too.
func (e extraVars) addTo(installed *site.Bundle) (*site.Bundle, error) {
	if len(e.mappings) == 0 {
		return installed, nil
	}
	fromSpec, err := ansible.ReadExtraVars("vars", strings.NewReader(string(installed.Lock.Vars)), nil)
	if err != nil {
		return nil, err
	}
	if fromSpec != nil {
		e.mappings = append([]*yaml.Node{fromSpec}, e.mappings...)
	}
	vars, err := e.merged()
	lock := *installed.Lock
	lock.Vars = manifests.Vars(vars)
	manifest := *installed.Manifest
	manifest.Lock = &lock
	return &site.Bundle{Manifest: &manifest}, err
}

// removeFrom takes these variables out of the overrides, where they would be of no use, as the
// user's -e comes last, and would leave passwords on disk.
func (e extraVars) removeFrom(generated []byte, log *ui.Log) ([]byte, error) {
	if len(e.mappings) == 0 {
		return generated, nil
	}
	merged, mergeErr := e.merged()
	given, _, givenErr := ansible.ParseVars("-e", merged, ansible.FromExtraVars)
	made, _, madeErr := ansible.ParseVars("overrides.yml", string(generated), ansible.FromExtraVars)
	var document yaml.Node
	if err := errors.Join(mergeErr, givenErr, madeErr, yaml.Unmarshal(generated, &document)); err != nil {
		return nil, err
	}
	e.logReplacedVersions(given, log)
	var kept []*yaml.Node
	var gaps gap.List
	for pair := range slices.Chunk(document.Content[0].Content, 2) {
		name := pair[0].Value
		original, isCopy := overrides.OriginalOf(name)
		switch {
		case given[name] != nil && !sameValue(given[name].Value, made[name].Value):
			gaps.Add(replacedGap(name))
		case given[name] == nil && (!isCopy || given[original] == nil):
			kept = append(kept, pair...)
		}
	}
	if err := e.lock.CheckGaps(gaps, log.Warnf); err != nil {
		return nil, err
	}
	document.Content[0].Content = kept
	return yaml.Marshal(&document)
}

// logReplacedVersions names each version of the spec's vars that -e replaces. It shows no value of
// -e, which may be decrypted.
func (e extraVars) logReplacedVersions(given ansible.Vars, log *ui.Log) {
	// The plan has read the spec's vars, so they have no error.
	fromSpec, _, _ := ansible.ParseVars("vars", string(e.lock.Vars), ansible.FromExtraVars)
	for _, name := range slices.Sorted(maps.Keys(fromSpec)) {
		if kubespray.IsVersion(name) && given[name] != nil && !sameValue(given[name].Value, fromSpec[name].Value) {
			log.Printf("%s comes from -e, which wins over %s in the spec's vars", name, jinja.Str(fromSpec[name].Value))
		}
	}
}

// sameValue compares two values. The text "false", which is all that -e name=false can give, equals false.
func sameValue(given, made jinja.Value) bool {
	if on, isSwitch := made.(bool); isSwitch {
		return strings.EqualFold(jinja.Str(given), jinja.Str(on))
	}
	return reflect.DeepEqual(given, made)
}

func replacedGap(name string) gap.Gap {
	return gap.Gap{
		ID:   "extra-var:" + name,
		What: "-e replaces " + name + ", by which the overrides point kubespray at the site",
		Fix:  "set it in the inventory, where they build on it",
	}
}

// text returns a variable's value as Ansible prints it, or "" if none of the mappings has it.
func (e extraVars) text(name string) string {
	merged, _ := e.merged() // A failure shows when the bundle is checked against them.
	given, _, _ := ansible.ParseVars("-e", merged, ansible.FromExtraVars)
	if given[name] == nil {
		return ""
	}
	return jinja.Str(given[name].Value)
}
