package jinja

type statement interface{ run(r *renderer) }

type block []statement

func (b block) run(r *renderer) {
	for _, s := range b {
		s.run(r)
	}
}

type textStatement string

func (s textStatement) run(r *renderer) { r.print(string(s)) }

type printStatement struct{ value expr }

func (s printStatement) run(r *renderer) {
	v := r.eval(s.value)
	if _, isUndefined := v.(Undefined); isUndefined {
		v = text(v)
	} else if r.mutates {
		v = export(v) // later statements may change the value
	}
	r.print(v)
}

type unsupportedStatement string

func (s unsupportedStatement) run(r *renderer) { s.eval(r) }

func (s unsupportedStatement) eval(*renderer) Value { panic(unsupported("{%% %s %%}", string(s))) }

type branch struct {
	condition expr
	body      block
}

type ifStatement []branch

func (s ifStatement) run(r *renderer) {
	for _, b := range s {
		if truth(r.eval(b.condition)) {
			b.body.run(r)
			return
		}
	}
}

type setStatement struct{ target, value expr }

func (s *setStatement) run(r *renderer) { r.assign(s.target, r.checkLimits(r.eval(s.value))) }

func (r *renderer) assign(target expr, v Value) {
	switch t := target.(type) {
	case nameExpr:
		r.frame.set(string(t), v)
	case tupleExpr:
		items := iterate(v)
		if len(items) != len(t) {
			panic(failf("cannot unpack %d values into %d names", len(items), len(t)))
		}
		for i, item := range items {
			r.assign(t[i], item)
		}
	case *attributeExpr:
		ns, ok := r.eval(t.object).(*namespace)
		if !ok {
			panic(failf("cannot set the attribute %s: only a namespace() allows that", t.name))
		}
		ns.attributes.Set(t.name, v)
	}
}

type withStatement struct {
	targets, values tupleExpr
	body            block
}

func (s *withStatement) run(r *renderer) {
	values := r.eval(s.values)
	r.within(r.frame, func() {
		r.assign(s.targets, values)
		s.body.run(r)
	})
}

type forStatement struct {
	target, items, condition expr
	body, otherwise          block
}

func (s *forStatement) run(r *renderer) {
	items := iterate(r.eval(s.items))
	if s.condition != nil {
		items = keepItems(items, func(item Value) (keep bool) {
			r.within(r.frame, func() {
				r.assign(s.target, item)
				keep = truth(r.eval(s.condition))
			})
			return keep
		})
	}
	if len(items) == 0 {
		r.within(r.frame, func() { s.otherwise.run(r) })
	}
	state := &loop{items: items}
	for i, item := range items {
		r.spend(4 * stepWork)
		state.index = i
		r.within(r.frame, func() {
			r.frame.set("loop", state)
			r.assign(s.target, item)
			s.body.run(r)
		})
	}
}

// loop is the variable of that name inside a for.
type loop struct {
	items []Value
	index int
	// seen is what loop.changed was last called with.
	seen Value
}

func (l *loop) attribute(name string) (Value, bool) {
	index := int64(l.index)
	length := int64(len(l.items))
	switch name {
	case "index":
		return index + 1, true
	case "index0":
		return index, true
	case "revindex":
		return length - index, true
	case "revindex0":
		return length - index - 1, true
	case "first":
		return index == 0, true
	case "last":
		return index == length-1, true
	case "length":
		return length, true
	case "depth":
		return int64(1), true
	case "depth0":
		return int64(0), true
	case "previtem":
		return l.items[max(index-1, 0)], index > 0
	case "nextitem":
		return l.items[min(index+1, length-1)], index < length-1
	}
	return nil, false
}

var loopMethods = builtins{
	"cycle": define("*", func(c *call) Value {
		return c.raw(c.input.(*loop).index % max(1, len(c.positional)))
	}),
	"changed": define("*", func(c *call) Value {
		l := c.input.(*loop)
		changed := !equal(l.seen, c.positional)
		l.seen = c.positional
		return changed
	}),
}

type macroStatement struct {
	name       string
	parameters []string
	defaults   []expr
	body       block
}

// macro is a macro together with the names that were in reach of its definition.
type macro struct {
	*macroStatement
	frame *frame
}

func (s *macroStatement) run(r *renderer) { r.frame.set(s.name, &macro{s, r.frame}) }

func (m *macro) call(c *call) (result Value) {
	c.name = m.name
	c.bind(m.parameters)
	c.within(m.frame, func() {
		for i, name := range m.parameters {
			if c.has(i) {
				c.frame.set(name, c.checkLimits(c.raw(i)))
			} else {
				c.frame.set(name, c.eval(m.defaults[i]))
			}
		}
		result = c.capture(m.body)
	})
	return result
}
