package ansible

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/secret/vault"
)

// decrypt returns an inline value, which Ansible does not render.
func (s *Scope) decrypt(value Vaulted, owner *Variable) (jinja.Value, error) {
	plain, err := s.play.inventory.keys.OpenValue(value.Ciphertext)
	if err == nil {
		return plain, nil
	}
	if errors.Is(err, vault.ErrNoPassword) {
		err = ErrVaulted
	}
	if owner == nil {
		owner = s.holder(value)
	}
	if owner == nil {
		return nil, err
	}
	return nil, &Error{owner, err}
}

// holder returns the definition that has an inline value, or nil.
func (s *Scope) holder(value Vaulted) *Variable {
	isValue := func(leaf jinja.Value) bool { return leaf == jinja.Value(value) }
	for _, layer := range slices.Backward(s.layers) {
		for _, name := range slices.Sorted(maps.Keys(layer)) {
			if anyLeaf(layer[name].Value, isValue) {
				return layer[name]
			}
		}
	}
	return nil
}

// Unread returns a gap for each vault that was needed so far, and that no password was given for.
func (p *Play) Unread() gap.List { return p.unread }

// DespiteVaults runs an evaluation. Where that fails on a vault that was not read, it notes the gap,
// and runs it again without the definitions that depend on the vault. Its error shows no decrypted value.
func (p *Play) DespiteVaults(evaluate func() error) error {
	for {
		before := len(p.dropped)
		err := evaluate()
		p.dropUnread(err)
		if err == nil || len(p.dropped) == before {
			return p.inventory.keys.MaskError(err)
		}
	}
}

func (p *Play) dropUnread(err error) {
	switch err := err.(type) { //nolint:errorlint // This visits every error of the tree.
	case *Error:
		if err.Variable.Source != FromRole && p.noteUnread(err) {
			p.dropped[err.Variable] = true
		}
	case interface{ Unwrap() error }:
		p.dropUnread(err.Unwrap())
	case interface{ Unwrap() []error }:
		for _, inner := range err.Unwrap() {
			p.dropUnread(inner)
		}
	}
}

// Mask returns text for a message, with a mark in place of each decrypted value.
func (s *Scope) Mask(text string) string { return s.play.inventory.keys.Mask(text) }

// NoteUnread reports whether the cause of a failure is a vault that was not read, and then notes its gap.
func (s *Scope) NoteUnread(err error) bool { return s.play.noteUnread(err) }

func (p *Play) noteUnread(err error) bool {
	failed, named := errors.AsType[*Error](err)
	if named && errors.Is(err, ErrVaulted) {
		p.unread.Add(p.inventory.unreadValueGap(failed.Variable))
		return true
	}
	undefined, ok := errors.AsType[*jinja.UndefinedError](err)
	return ok && p.vaultMayDefine(undefined.Name)
}

// vaultMayDefine reports whether a variable may be undefined only because the password is missing.
func (p *Play) vaultMayDefine(name string) bool {
	if name != "" && len(p.encrypted) > 0 {
		return true
	}
	for v := range p.dropped {
		if v.Name == name {
			return true
		}
	}
	return false
}

// noteDecrypted keeps the text that a variable of a vault has given to an evaluation.
func (p *Play) noteDecrypted(v *Variable, value jinja.Value) {
	_, inline := v.Value.(Vaulted)
	if text, ok := jinja.AsString(value); ok && (inline || v.Decrypted) {
		p.decrypted[v] = strings.TrimSpace(text)
	}
}

// minToken is the length below which a password may be in an artifact's name by chance.
const minToken = 6

// CheckPublic fails if the name of an artifact, which the lock and the site show, has a secret of a vault in it.
// That is a value under a secret's name, or one that makes up a URL's query. A name that passes is not masked.
func (p *Play) CheckPublic(artifact string) error {
	_, query, _ := strings.Cut(artifact, "?")
	if secret.RedactQuery(query) == query {
		query = ""
	}
	var source *Variable
	for v, value := range p.decrypted {
		inName := len(value) >= minToken && strings.Contains(artifact, value) && secret.IsName(v.Name)
		inQuery := query != "" && len(value) >= minToken &&
			(strings.Contains(query, value) || strings.HasSuffix(value, "?"+query))
		if (inName || inQuery) && (source == nil || v.Position() < source.Position()) {
			source = v
		}
	}
	if source == nil {
		p.inventory.keys.Publish(artifact)
		return nil
	}
	return &Error{source, errors.New("this secret of a vault is part of a download's URL, which the lock " +
		"and the site would show; use a URL without it, and give the login to the build in ~/.netrc")}
}
