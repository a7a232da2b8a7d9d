package rehearsal

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/secret/vault"
)

// shortestSecret is the length below which a value is too common to hide wherever it occurs.
const shortestSecret = 4

// masker hides an inventory's secrets in what the site and the nodes print.
type masker struct {
	keys    *vault.Keyring
	secrets []string
}

func newMasker(stated map[string][]jinja.Value, keys *vault.Keyring) *masker {
	m := &masker{keys: keys}
	for name, values := range stated {
		m.collect(name, values)
	}
	slices.SortFunc(m.secrets, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	m.secrets = slices.Compact(m.secrets)
	return m
}

func (m *masker) collect(name string, value jinja.Value) {
	if dict, isDict := value.(*jinja.Dict); isDict {
		for key, item := range dict.All() {
			m.collect(jinja.Str(key), item)
		}
		return
	}
	if items, isList := jinja.AsList(value); isList {
		for _, item := range items {
			m.collect(name, item)
		}
		return
	}
	text := jinja.Str(value)
	if _, isSwitch := value.(bool); isSwitch || len(text) < shortestSecret || !secret.InValue(name, text) {
		return
	}
	quoted, _ := json.Marshal(text) // A string always encodes. Ansible prints JSON.
	m.secrets = append(m.secrets, text, string(quoted[1:len(quoted)-1]))
}

func (m *masker) mask(text string) string {
	for _, value := range m.secrets {
		text = strings.ReplaceAll(text, value, "***")
	}
	return secret.Redact(m.keys.Mask(text))
}

// maskVerdict hides the secrets in the names of tasks and artifacts. Failures are masked as they are noted.
func (m *masker) maskVerdict(v *Verdict) {
	for i, finding := range v.Findings {
		v.Findings[i].Ref = m.mask(finding.Ref)
		v.Findings[i].Task = m.mask(finding.Task)
	}
	for i, what := range v.NotShown {
		v.NotShown[i] = m.mask(what)
	}
	v.Spec = m.mask(v.Spec)
}
