// Package ansible reads inventories and variable files, and evaluates a host's
// variables with Ansible's precedence.
//
// [LoadInventory] reads hosts and groups, [NewPlay] adds their group_vars and
// host_vars, and [Play.Scope] evaluates one host's variables on demand.
package ansible

import (
	"errors"
	"fmt"

	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/internal/secret/vault"
)

// Source says what kind of place defines a variable.
type Source int

// The sources of a variable.
const (
	FromRole Source = iota + 1
	FromInventory
	FromFacts
	FromExtraVars
)

// Variable is a definition as it was written.
type Variable struct {
	Name string
	// Value has its templates unrendered, and may hold [Vaulted] values.
	Value  jinja.Value
	Source Source
	File   string
	Line   int
	// Decrypted holds if the whole file is a vault.
	Decrypted bool
}

// Position returns "file:line".
func (v *Variable) Position() string {
	if v.Line == 0 {
		return v.File
	}
	return fmt.Sprintf("%s:%d", v.File, v.Line)
}

// Vars holds definitions by name.
type Vars map[string]*Variable

// Facts returns values as variables that stand for gathered or computed facts.
func Facts(values map[string]jinja.Value) Vars {
	vars := make(Vars, len(values))
	for name, value := range values {
		vars[name] = &Variable{Name: name, Value: value, Source: FromFacts, File: "facts"}
	}
	return vars
}

// Vaulted is a value tagged !vault.
type Vaulted struct{ Ciphertext string }

// ErrVaulted is the cause when a value that is needed is encrypted, and there is no password.
var ErrVaulted = errors.New("its value is encrypted with ansible-vault; " + vault.HowToGive)

// ErrEncryptedFile is the cause when a whole file is encrypted, and there is no password.
var ErrEncryptedFile = errors.New("the file is encrypted with ansible-vault")

// Error is a failure to evaluate a variable. It names the innermost variable
// that failed, which is the one to correct.
type Error struct {
	Variable *Variable
	Err      error
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s: %s: %v", e.Variable.Position(), e.Variable.Name, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// isPlain reports whether a definition's value evaluates to itself.
func isPlain(value jinja.Value) bool {
	return !anyLeaf(value, func(leaf jinja.Value) bool {
		text, isText := leaf.(string)
		_, vaulted := leaf.(Vaulted)
		return vaulted || isText && jinja.IsTemplate(text)
	})
}

func anyLeaf(value jinja.Value, holds func(jinja.Value) bool) bool {
	if dict, ok := value.(*jinja.Dict); ok {
		for _, item := range dict.All() {
			if anyLeaf(item, holds) {
				return true
			}
		}
		return false
	}
	items, ok := jinja.AsList(value)
	if !ok {
		return holds(value)
	}
	for _, item := range items {
		if anyLeaf(item, holds) {
			return true
		}
	}
	return false
}
