package overrides

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/kubespray/ansible"
	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/secret/vault"
)

// RefuseUnread fails if a vault was not read, so that the variables may prove a bundle but not deploy it.
// No waiver helps, as -e would replace what the vault sets.
func (r *Result) RefuseUnread() error {
	var failures []error
	for _, unread := range r.unread {
		failures = append(failures, errors.New(unread.What))
	}
	if len(failures) == 0 {
		return nil
	}
	return fault.Missing.Errorf("%w\nthe overrides could replace what the vault sets; %s",
		errors.Join(failures...), vault.HowToGive)
}

// minRegistryPart is the length below which a decrypted value is in a registry's name by chance.
const minRegistryPart = 4

// noteRegistry remembers a registry that only a vault names, as the overrides spell it in texts of their own.
func (h *host) noteRegistry(raw jinja.Value, location string) {
	registry := registryOf(location)
	if registry == "" || registry == anyRegistry || h.isPublic(registry) || h.hasImagesFrom(registry) {
		return
	}
	for value, key := range h.Vault.Values() {
		if value == jinja.Str(raw) || len(value) >= minRegistryPart && strings.Contains(location, value) {
			h.vaultedRegistries[registry] = key
		}
	}
}

// encrypter moves what came from a vault out of the settings, into variables that are encrypted again.
// Ansible does not render a vault's text, so a template stays a template, and only its constants move.
type encrypter struct {
	// values are decrypted texts, and registries parts of texts. Each has the key that protected it.
	values, registries map[string]*vault.Key
	// names has the variable of each text that has moved.
	names     map[string]string
	variables []setting
	err       error
}

// encryptAgain returns the settings with no decrypted text in plain.
func (g *generator) encryptAgain(settings []setting) ([]setting, error) {
	e := &encrypter{values: map[string]*vault.Key{}, registries: g.vaultedRegistries, names: map[string]string{}}
	for value, key := range g.Vault.Values() {
		e.values[value] = key
		e.values[secret.TemplateWithoutCredentials(value)] = key
	}
	delete(e.values, "")
	for i, s := range settings {
		settings[i].value = mapScalars(s.value, []jinja.Value{s.name}, e.scalar)
	}
	return append(settings, e.variables...), e.err
}

func (e *encrypter) scalar(path []jinja.Value, leaf jinja.Value) jinja.Value {
	plain := jinja.Str(leaf)
	key := e.values[plain]
	_, isText := jinja.AsString(leaf)
	if _, renders := leaf.(string); renders && jinja.IsTemplate(plain) {
		if key == nil {
			return leaf
		}
		return e.template(plain, key)
	}
	for registry, registryKey := range e.registries {
		if strings.Contains(plain, registry) {
			key = cmp.Or(key, registryKey)
		}
	}
	// A vault holds only text, so a number would lose its type.
	if key == nil || !isText && !slices.ContainsFunc(path, holdsSecret) {
		return leaf
	}
	return "{{ " + e.move(plain, key) + " }}"
}

// move returns an expression for a text.
func (e *encrypter) move(plain string, key *vault.Key) string {
	if e.names[plain] == "" {
		ciphertext, err := key.Encrypt(plain)
		e.err = cmp.Or(e.err, err)
		e.names[plain] = fmt.Sprint("spraycan_vault_", len(e.variables)+1)
		value := ansible.Vaulted{Ciphertext: ciphertext}
		e.variables = append(e.variables, setting{vaultSection, e.names[plain], value})
	}
	// Without the filter, Ansible passes on an object that to_yaml and the test string do not take for text.
	return e.names[plain] + " | string"
}

const quotedPattern = `'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"`

var (
	quoted = regexp.MustCompile(`(?s)` + quotedPattern)
	// templateTag matches a raw block, a comment, an expression or a statement.
	templateTag = regexp.MustCompile(`(?s)\{%[-+]?\s*raw\s*[-+]?%\}\n?(.*?)\{%[-+]?\s*endraw\s*[-+]?%\}|\{#.*?#\}\n?|` +
		`\{\{(?:` + quotedPattern + `|.)*?\}\}|\{%(?:` + quotedPattern + `|.)*?%\}`)
)

// template moves the text between a template's tags, and the strings in them.
func (e *encrypter) template(source string, key *vault.Key) string {
	var out strings.Builder
	end := 0
	for _, at := range templateTag.FindAllStringSubmatchIndex(source, -1) {
		out.WriteString(e.between(source[end:at[0]], key))
		end = at[1]
		tag := source[at[0]:end]
		switch {
		case at[2] >= 0:
			out.WriteString("{{ " + e.move(source[at[2]:at[3]], key) + " }}")
		case !strings.HasPrefix(tag, "{#"):
			out.WriteString(quoted.ReplaceAllStringFunc(tag, func(constant string) string {
				return e.constant(constant, strings.HasPrefix(tag, "{%"), key)
			}))
		}
	}
	return out.String() + e.between(source[end:], key)
}

// between leaves the white space around a text in place, as a tag beside it may strip that.
func (e *encrypter) between(plain string, key *vault.Key) string {
	core := strings.TrimSpace(plain)
	if core == "" {
		return plain
	}
	return strings.Replace(plain, core, "{{ "+e.move(core, key)+" }}", 1)
}

// constant moves a string of a tag. Ansible takes a backslash for an escape only in a statement.
func (e *encrypter) constant(source string, inStatement bool, key *vault.Key) string {
	plain := source[1 : len(source)-1]
	if value, ok := jinja.Literal(source); ok && inStatement {
		plain = jinja.Str(value)
	}
	if plain == "" {
		return source
	}
	return "(" + e.move(plain, key) + ")"
}
