package addon

import (
	"bytes"
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/helm"
	"github.com/spraycan/spraycan/internal/secret/vault"
	"github.com/spraycan/spraycan/internal/yamlfile"
	"github.com/spraycan/spraycan/manifests"
)

// minHidden is the length below which a value is in a message only by chance.
const minHidden = 4

// Values are what an environment lays over those of its addons' charts. Any of them may be a password.
type Values struct {
	// Files has the text for each addon, which may be a vault. An empty one takes earlier values away.
	// It is nil if they are not known.
	Files map[string][]byte
	Salt  string
	Vault *vault.Keyring
}

// digest tells whether an addon's values have changed. It is empty if there are none.
func (v Values) digest(addon string) string {
	if len(v.Files[addon]) == 0 {
		return ""
	}
	mac := hmac.New(sha256.New, []byte(v.Salt))
	mac.Write(v.Files[addon])
	return fmt.Sprintf("hmac-sha256:%x", mac.Sum(nil))
}

// ownValues are an environment's values for one addon, decrypted.
type ownValues struct {
	text manifests.Vars
	// scalars are the strings and numbers in it.
	scalars []string
}

// ParseValues fails unless a file can be an addon's values.
func ParseValues(file []byte, keys *vault.Keyring) error {
	_, err := openValues(file, keys)
	return err
}

func openValues(file []byte, keys *vault.Keyring) (own ownValues, err error) {
	if len(file) == 0 {
		return own, nil
	}
	if vault.IsEncrypted(string(file)) {
		plain, err := keys.Open(string(file))
		if err != nil {
			return own, fault.Usage.Wrap(err)
		}
		file = []byte(plain.Text)
	}
	if err := yamlfile.Size(file); err != nil {
		return own, fault.Usage.Wrap(err)
	}
	root, err := parseMapping(file)
	if err != nil {
		return own, err
	}
	if err := own.decrypt(root, keys); err != nil {
		return own, fault.Usage.Wrap(err)
	}
	text, err := yaml.Marshal(root)
	own.text = manifests.Vars(text)
	return own, err
}

var (
	lineNumber = regexp.MustCompile(`^yaml: (?:unmarshal errors:\s+)?(line \d+)`)
	errMapping = errors.New("it must be one YAML mapping, with each key once")
)

// parseMapping keeps the parser's own words back, as they may quote a password.
func parseMapping(file []byte) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(file))
	var first, second map[string]any
	err := decoder.Decode(&first)
	if err == nil {
		err = decoder.Decode(&second)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	root, parseErr := helm.ParseFile(manifests.Vars(file))
	err = cmp.Or(err, parseErr)
	if err == nil && first != nil && second == nil {
		return root, nil
	}
	if where := lineNumber.FindStringSubmatch(fmt.Sprint(err)); where != nil {
		return nil, fault.Usage.Errorf("%w; see %s", errMapping, where[1])
	}
	return nil, fault.Usage.Wrap(errMapping)
}

// decrypt puts the text of each !vault value in its place, and notes the scalars.
func (own *ownValues) decrypt(node *yaml.Node, keys *vault.Keyring) error {
	if node.Tag == "!vault" {
		plain, err := keys.OpenValue(node.Value)
		if err != nil {
			return fmt.Errorf("line %d: %w", node.Line, err)
		}
		*node = yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: plain}
	}
	if node.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(node.Tag, "!!") {
		return fmt.Errorf("line %d: a value that begins with ! needs quotes", node.Line)
	}
	if node.Kind == yaml.ScalarNode && node.Tag != "!!bool" && node.Tag != "!!null" {
		own.scalars = append(own.scalars, node.Value)
	}
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 {
			continue
		}
		if err := own.decrypt(child, keys); err != nil {
			return err
		}
	}
	return nil
}

// hide takes the values out of what helm says, in the spellings that it and the API server use.
func (own ownValues) hide(err error) error {
	if err == nil || len(own.scalars) == 0 {
		return err
	}
	var spellings []string
	for _, scalar := range own.scalars {
		spellings = append(spellings, base64.StdEncoding.EncodeToString([]byte(scalar)))
		for line := range strings.Lines(scalar) {
			line = strings.TrimSpace(line)
			quoted := strconv.Quote(line)
			spellings = append(spellings, line, quoted[1:len(quoted)-1], strings.Join(strings.Fields(line), " "))
		}
	}
	slices.SortFunc(spellings, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, spelling := range spellings {
		if len(spelling) >= minHidden {
			pairs = append(pairs, spelling, "[hidden]")
		}
	}
	message := strings.NewReplacer(pairs...).Replace(err.Error())
	if message == err.Error() {
		return err
	}
	return errors.New(message)
}

// takeValues reads the environment's values for an addon.
func (m *Manager) takeValues(a *unpacked) (err error) {
	file := m.Values.Files[a.Name]
	if len(file) > 0 && len(a.Charts) == 0 {
		return fault.Usage.Errorf("addon %s of %s has no chart, so its values would do nothing; "+
			"take them away with `spraycan env update --addon-values %[1]s=none`", a.Name, m.Bundle.ID())
	}
	a.own, err = openValues(file, m.Values.Vault)
	if err != nil {
		return fmt.Errorf("the environment's values for addon %s: %w", a.Name, err)
	}
	return nil
}

// checkValuesKept fails if applying would put the bundle's values in the place of passwords that it does not have.
func (a *application) checkValuesKept() error {
	_, known := a.m.Values.Files[a.Name]
	if known || a.before.Values == "" || len(a.Charts) == 0 {
		return nil
	}
	return fault.Usage.Errorf("the cluster has it with values of an environment, which this would drop; "+
		"use that environment, or give this one `--addon-values %s=FILE` or `%[1]s=none`", a.Name)
}
