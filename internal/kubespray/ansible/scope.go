package ansible

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/internal/secret/vault"
)

const (
	// maxDepth limits how many variables may wait on each other.
	maxDepth = 200
	// maxRendered limits what one host's variables come to, as a scope keeps them all.
	maxRendered = 128 << 20
)

// Context is what a running play adds to a host's variables. In each list the last one wins.
type Context struct {
	// Defaults are role defaults, which lose to everything.
	Defaults []Vars
	// Facts lose to the inventory, where a host may state its own.
	Facts Vars
	// Vars are role vars, include_vars and set_fact, which lose only to extra vars.
	Vars []Vars
}

// Scope evaluates one host's variables, each when it is first read.
type Scope struct {
	play    *Play
	host    *playHost
	context Context
	// layers are in order of precedence, lowest first.
	layers   []Vars
	results  map[string]*result
	reads    *Reads
	others   map[string]*Scope
	depth    *int
	rendered int
	// readsIdentity points, while a variable is evaluated, at whether it reads the host's identity.
	readsIdentity *bool
	// lastFailure is the latest variable that failed: the likely cause of an undefined value.
	lastFailure *Error
}

type result struct {
	value jinja.Value
	err   *Error
	done  bool
}

// Scope returns the variables of a host of the inventory.
func (p *Play) Scope(host string, context Context) *Scope {
	h := p.hosts[host]
	layers := slices.Concat(context.Defaults, []Vars{context.Facts, h.inherited, h.own}, context.Vars, []Vars{p.extra})
	return &Scope{
		play: p, host: h, context: context,
		layers:  layers,
		results: map[string]*result{}, others: map[string]*Scope{}, depth: new(int),
		reads: &Reads{play: p, host: h},
	}
}

// With returns the same host's scope with further role defaults and vars. The two share their [Reads].
func (s *Scope) With(defaults, vars []Vars) *Scope {
	inner := s.play.Scope(s.host.name, Context{
		Defaults: slices.Concat(s.context.Defaults, defaults),
		Facts:    s.context.Facts,
		Vars:     slices.Concat(s.context.Vars, vars),
	})
	inner.reads = s.reads
	return inner
}

// Definition returns the definition that wins, or nil.
func (s *Scope) Definition(name string) *Variable {
	s.reads.note(name)
	for _, layer := range slices.Backward(s.layers) {
		if v := layer[name]; v != nil && !s.play.dropped[v] && !s.play.passedOver[v] {
			return v
		}
	}
	return nil
}

// Raw implements [jinja.RawScope].
func (s *Scope) Raw(name string) (jinja.Value, bool) {
	if value, ok := s.magic(name); ok {
		return value, true
	}
	if v := s.Definition(name); v != nil {
		return v.Value, true
	}
	return nil, false
}

// Lookup implements [jinja.Scope]. A dict that holds something only Ansible can
// evaluate comes as a [jinja.Mapping], which fails when that item is read.
func (s *Scope) Lookup(name string) (jinja.Value, bool, error) {
	if value, ok := s.magic(name); ok {
		return value, true, nil
	}
	r := s.results[name]
	if r == nil {
		v := s.Definition(name)
		if v == nil {
			return s.fallback(name)
		}
		r = &result{}
		s.results[name] = r
		r.value, r.err = s.evaluate(v)
		r.done = true
		s.play.noteDecrypted(v, r.value)
	}
	if !r.done {
		return nil, true, &Error{s.Definition(name), errors.New("it is defined in terms of itself")}
	}
	if r.err != nil {
		s.lastFailure = r.err
		return nil, true, r.err
	}
	return r.value, true, nil
}

// fallback supplies what a connection defines where nothing else does.
func (s *Scope) fallback(name string) (jinja.Value, bool, error) {
	if name == "ansible_host" {
		return s.Lookup("inventory_hostname")
	}
	return nil, false, nil
}

// Value returns a variable evaluated to its last item. One that is not defined is a [*jinja.UndefinedError].
func (s *Scope) Value(name string) (jinja.Value, error) {
	value, defined, err := s.Lookup(name)
	if !defined {
		return nil, &jinja.UndefinedError{Undefined: jinja.Undefined{Name: name}}
	}
	if err == nil {
		err = deferredError(value)
	}
	return value, err
}

// Render evaluates the templates in a value that belongs to no variable.
func (s *Scope) Render(raw jinja.Value) (jinja.Value, error) {
	value, err := s.render(raw, nil)
	if err == nil {
		err = deferredError(value)
	}
	return value, err
}

// Holds evaluates a condition as when does.
func (s *Scope) Holds(condition string) (bool, error) {
	value, err := s.Render("{{ true if (" + condition + ") else false }}")
	return jinja.Truthy(value), err
}

func (s *Scope) evaluate(v *Variable) (jinja.Value, *Error) {
	plain, known := s.play.plain[v]
	if !known {
		plain = isPlain(v.Value)
		s.play.plain[v] = plain
	}
	if plain {
		return v.Value, nil
	}
	if *s.depth >= maxDepth {
		return nil, &Error{v, fmt.Errorf("variables refer to each other more than %d deep", maxDepth)}
	}
	outer := s.readsIdentity
	readsIdentity := false
	s.readsIdentity = &readsIdentity
	*s.depth++
	value, err := s.render(v.Value, v)
	*s.depth--
	s.readsIdentity = outer
	if readsIdentity {
		s.reads.notePerHost(s.context, v.Name, value)
	}
	if err != nil {
		return nil, blame(v, err)
	}
	return value, nil
}

// blame names v in an error, unless that names a variable already.
func blame(v *Variable, err error) *Error {
	if inner, ok := errors.AsType[*Error](err); ok {
		return inner
	}
	return &Error{v, err}
}

func (s *Scope) render(raw jinja.Value, owner *Variable) (jinja.Value, error) {
	switch raw := raw.(type) {
	case string:
		return s.renderString(raw)
	case Vaulted:
		return s.decrypt(raw, owner)
	case *jinja.Dict:
		return s.renderDict(raw, owner)
	}
	items, isList := jinja.AsList(raw)
	if !isList {
		return raw, nil
	}
	list := make([]jinja.Value, len(items))
	for i, item := range items {
		var err error
		list[i], err = s.render(item, owner)
		if err != nil {
			return nil, err
		}
	}
	return list, nil
}

func (s *Scope) renderString(source string) (jinja.Value, error) {
	if !jinja.IsTemplate(source) {
		return source, nil
	}
	template := s.play.templates[source]
	if template == nil {
		var err error
		template, err = jinja.Parse(source)
		if err != nil {
			return nil, err
		}
		s.play.templates[source] = template
	}
	s.lastFailure = nil
	value, err := template.Render(s)
	if err != nil {
		return nil, s.rootCause(err)
	}
	if *s.depth > 0 {
		s.rendered += jinja.Size(value)
		if s.rendered > maxRendered {
			return nil, fmt.Errorf("the host's variables are past the limit of %d MiB once evaluated", maxRendered>>20)
		}
	}
	return value, nil
}

// rootCause traces an undefined value back to the variable whose failure made it so.
func (s *Scope) rootCause(err error) error {
	undefined, ok := errors.AsType[*jinja.UndefinedError](err)
	if !ok {
		return err
	}
	if last := s.lastFailure; last != nil && errors.Is(undefined.Cause, last) {
		return last
	}
	if undefined.Name != "" && len(s.play.encrypted) > 0 {
		return fmt.Errorf("%w; if %s sets it, %s", err, strings.Join(s.play.encrypted, " or "), vault.HowToGive)
	}
	return err
}
