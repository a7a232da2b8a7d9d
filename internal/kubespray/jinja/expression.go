package jinja

type expr interface{ eval(r *renderer) Value }

type constant struct{ value Value }

func (e constant) eval(*renderer) Value { return e.value }

type nameExpr string

func (e nameExpr) eval(r *renderer) Value { return r.variable(string(e)) }

type listExpr []expr

func (e listExpr) eval(r *renderer) Value { return r.checkLimits(r.evalAll(e)) }

type tupleExpr []expr

func (e tupleExpr) eval(r *renderer) Value { return r.checkLimits(Tuple(r.evalAll(e))) }

func (r *renderer) evalAll(list []expr) []Value { return mapItems(list, r.eval) }

type dictExpr [][2]expr

func (e dictExpr) eval(r *renderer) Value {
	d := &Dict{}
	for _, pair := range e {
		d.Set(hashable(r.eval(pair[0])), r.eval(pair[1]))
	}
	return r.checkLimits(d)
}

// captureExpr is the body of a set or filter block.
type captureExpr struct{ body block }

func (e *captureExpr) eval(r *renderer) (v Value) {
	r.within(r.frame, func() { v = r.capture(e.body) })
	return v
}

type choiceExpr struct{ then, condition, otherwise expr }

func (e *choiceExpr) eval(r *renderer) Value {
	if truth(r.eval(e.condition)) {
		return r.eval(e.then)
	}
	return r.eval(e.otherwise)
}

type unaryExpr struct {
	operator string
	operand  expr
}

func (e *unaryExpr) eval(r *renderer) Value {
	v := r.eval(e.operand)
	switch e.operator {
	case "not":
		return !truth(v)
	case "-":
		return arithmetic("*", int64(-1), number(v))
	}
	return number(v)
}

type binaryExpr struct {
	operator    string
	left, right expr
}

func (e *binaryExpr) eval(r *renderer) Value {
	left := r.eval(e.left)
	switch e.operator {
	case "and", "or":
		if truth(left) == (e.operator == "or") {
			return left
		}
		return r.eval(e.right)
	case "~":
		return r.checkLimits(text(left) + text(r.eval(e.right)))
	}
	return r.checkLimits(arithmetic(e.operator, left, r.eval(e.right)))
}

type comparisonLink struct {
	operator string
	operand  expr
}

type comparisonExpr struct {
	first expr
	links []comparisonLink
}

func (e *comparisonExpr) eval(r *renderer) Value {
	left := r.eval(e.first)
	for _, link := range e.links {
		right := r.eval(link.operand)
		r.spend(shallowSize(right))
		if !holds(link.operator, left, right) {
			return false
		}
		left = right
	}
	return true
}

type attributeExpr struct {
	object expr
	name   string
}

func (e *attributeExpr) eval(r *renderer) Value { return attribute(r.eval(e.object), e.name) }

type itemExpr struct{ object, key expr }

func (e *itemExpr) eval(r *renderer) Value { return item(r.eval(e.object), r.eval(e.key)) }

type sliceExpr struct {
	object expr
	bounds [3]expr
}

func (e *sliceExpr) eval(r *renderer) Value {
	return r.checkLimits(slice(r.eval(e.object), r.eval(e.bounds[0]), r.eval(e.bounds[1]), r.eval(e.bounds[2])))
}

// argument has the name "" when it is positional, and "*" or "**" when it is spread.
type argument struct {
	name  string
	value expr
}

type arguments []argument

func (list arguments) eval(r *renderer) *call {
	c := &call{renderer: r}
	for _, a := range list {
		switch v := r.eval(a.value); a.name {
		case "":
			c.positional = append(c.positional, v)
		case "*":
			c.positional = append(c.positional, iterate(v)...)
		case "**":
			for name, item := range dictOf(v).All() {
				c.setNamed(name, item)
			}
		default:
			c.setNamed(a.name, v)
		}
	}
	return c
}

// filterExpr applies a filter or a test.
type filterExpr struct {
	input     expr
	name      string
	arguments arguments
	isTest    bool
}

func (e *filterExpr) eval(r *renderer) Value {
	input := r.eval(e.input)
	c := e.arguments.eval(r)
	if e.isTest {
		return c.apply(r.tests.find("test", e.name), e.name, input)
	}
	return c.apply(r.filters.find("filter", e.name), e.name, input)
}

type callExpr struct {
	callee    expr
	arguments arguments
}

func (e *callExpr) eval(r *renderer) Value {
	callee := defined(r.eval(e.callee))
	c := e.arguments.eval(r)
	switch f := callee.(type) {
	case *method:
		return c.apply(f.builtin, f.name, f.receiver)
	case function:
		return r.checkLimits(f.call(c))
	case *macro:
		return f.call(c)
	}
	panic(failf("a value of type %s cannot be called", TypeName(callee)))
}
