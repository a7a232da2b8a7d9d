package ansible

import (
	"errors"
	"strings"

	"github.com/spraycan/spraycan/internal/kubespray/jinja"
)

// partialDict is a dict with items that Ansible can evaluate and we cannot, such
// as a vaulted password beside a registry's name. Only reading those fails.
type partialDict struct {
	// items holds an error in the place of such a value.
	items *jinja.Dict
}

func (p partialDict) Keys() []string {
	keys := make([]string, 0, p.items.Len())
	for key := range p.items.All() {
		keys = append(keys, jinja.Str(key))
	}
	return keys
}

func (p partialDict) Lookup(key string) (jinja.Value, bool, error) {
	value, ok := p.items.Get(key)
	if err, failed := value.(error); failed {
		return nil, true, err
	}
	return value, ok, nil
}

func (s *Scope) renderDict(raw *jinja.Dict, owner *Variable) (jinja.Value, error) {
	dict := jinja.NewDict()
	partial := false
	for key, item := range raw.All() {
		value, err := s.render(item, owner)
		if err != nil {
			if owner == nil || !s.onlyAnsibleKnows(err) {
				return nil, err
			}
			value = blame(owner, err)
			partial = true
		}
		dict.Set(key, value)
	}
	if partial {
		return partialDict{dict}, nil
	}
	return dict, nil
}

// onlyAnsibleKnows reports whether Ansible, with the vault's password and real hosts, may well succeed.
func (s *Scope) onlyAnsibleKnows(err error) bool {
	if undefined, ok := errors.AsType[*jinja.UndefinedError](err); ok {
		return strings.HasPrefix(undefined.Name, "ansible_") || s.play.vaultMayDefine(undefined.Name)
	}
	_, unsupported := errors.AsType[*jinja.UnsupportedError](err)
	return unsupported || errors.Is(err, ErrVaulted)
}

// deferredError returns the first failure that a partial dict within value holds back.
func deferredError(value jinja.Value) (err error) {
	anyLeaf(value, func(leaf jinja.Value) bool {
		switch leaf := leaf.(type) {
		case partialDict:
			err = deferredError(leaf.items)
		case error:
			err = leaf
		}
		return err != nil
	})
	return err
}
