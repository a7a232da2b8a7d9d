package jinja

import (
	"slices"
	"strconv"
)

type parser struct {
	tokens   []token
	line     int
	depth    int
	template *Template
	// locals are the names that are certainly bound at this point.
	locals []string
}

func (p *parser) peekAt(n int) token {
	if n >= len(p.tokens) {
		return token{line: p.line}
	}
	return p.tokens[n]
}

func (p *parser) peek() token { return p.peekAt(0) }

func (p *parser) next() token {
	t := p.peek()
	p.tokens = p.tokens[min(1, len(p.tokens)):]
	p.line = t.line
	return t
}

// is reports whether t is one of the given keywords or operators.
func (t token) is(texts ...string) bool {
	return (t.kind == tokenName || t.kind == tokenOperator) && slices.Contains(texts, t.text)
}

func (p *parser) accept(text string) bool {
	found := p.peek().is(text)
	if found {
		p.next()
	}
	return found
}

func (p *parser) unexpected(want string) failure {
	t := p.peek()
	got := strconv.Quote(t.text)
	switch t.kind {
	case tokenEOF:
		got = "the end"
	case tokenString:
		got = "a string"
	default:
	}
	return syntaxf(t.line, "expected %s, got %s", want, got)
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		panic(p.unexpected(strconv.Quote(text)))
	}
}

func (p *parser) expectKind(kind tokenKind, want string) token {
	if p.peek().kind != kind {
		panic(p.unexpected(want))
	}
	return p.next()
}

func (p *parser) name() string { return p.expectKind(tokenName, "a name").text }

func (p *parser) dottedName() string {
	name := p.name()
	for p.accept(".") {
		name += "." + p.name()
	}
	return name
}

func (p *parser) descend() {
	p.depth++
	if p.depth > maxDepth {
		panic(syntaxf(p.line, "nested more than %d deep", maxDepth))
	}
}

func (p *parser) ascend() { p.depth-- }

// tuple parses one element, or several with commas between them.
func (p *parser) tuple(element func() expr) expr {
	first := element()
	if !p.peek().is(",") {
		return first
	}
	items := []expr{first}
	for p.accept(",") && p.peek().kind != tokenEnd && !p.peek().is(")") {
		items = append(items, element())
	}
	return tupleExpr(items)
}

func (p *parser) expression() expr {
	p.descend()
	defer p.ascend()
	e := p.or()
	for p.accept("if") {
		noElse := constant{Undefined{Hint: "an inline if has no else", blank: true}}
		choice := &choiceExpr{then: e, condition: p.or(), otherwise: noElse}
		if p.accept("else") {
			choice.otherwise = p.expression()
		}
		e = choice
	}
	return e
}

func (p *parser) binary(operand func() expr, operators ...string) expr {
	e := operand()
	for p.peek().is(operators...) {
		e = &binaryExpr{operator: p.next().text, left: e, right: operand()}
	}
	return e
}

func (p *parser) or() expr      { return p.binary(p.and, "or") }
func (p *parser) and() expr     { return p.binary(p.not, "and") }
func (p *parser) sum() expr     { return p.binary(p.concat, "+", "-") }
func (p *parser) concat() expr  { return p.binary(p.product, "~") }
func (p *parser) product() expr { return p.binary(p.power, "*", "/", "//", "%") }
func (p *parser) power() expr   { return p.binary(p.filtered, "**") }

func (p *parser) not() expr {
	if !p.accept("not") {
		return p.comparison()
	}
	p.descend()
	defer p.ascend()
	return &unaryExpr{"not", p.not()}
}

func (p *parser) comparison() expr {
	first := p.sum()
	var links []comparisonLink
	for {
		switch {
		case p.peek().is("==", "!=", "<", "<=", ">", ">=", "in"):
			links = append(links, comparisonLink{p.next().text, p.sum()})
		case p.peek().is("not") && p.peekAt(1).is("in"):
			p.next()
			p.next()
			links = append(links, comparisonLink{"not in", p.sum()})
		case links == nil:
			return first
		default:
			return &comparisonExpr{first, links}
		}
	}
}

func (p *parser) filtered() expr {
	e := p.unary()
	for {
		switch {
		case p.accept("|"):
			e = p.filter(e)
		case p.accept("is"):
			e = p.test(e)
		default:
			return e
		}
	}
}

func (p *parser) filter(input expr) expr {
	f := &filterExpr{input: input, name: p.dottedName()}
	if p.accept("(") {
		f.arguments = p.arguments()
	}
	return f
}

func (p *parser) test(input expr) expr {
	negated := p.accept("not")
	t := &filterExpr{input: input, name: p.dottedName(), isTest: true}
	switch next := p.peek(); {
	case p.accept("("):
		t.arguments = p.arguments()
	case next.is("else", "or", "and"):
	case next.kind == tokenName, next.kind == tokenString, next.kind == tokenNumber, next.is("[", "{"):
		t.arguments = arguments{{value: p.postfix(p.primary())}}
	}
	if negated {
		return &unaryExpr{"not", t}
	}
	return t
}

func (p *parser) unary() expr {
	if !p.peek().is("-", "+") {
		return p.postfix(p.primary())
	}
	p.descend()
	defer p.ascend()
	return &unaryExpr{p.next().text, p.unary()}
}

func (p *parser) primary() expr {
	switch t := p.peek(); {
	case t.kind == tokenName:
		return p.variable(p.next().text)
	case t.kind == tokenNumber:
		return constant{p.next().value}
	case t.kind == tokenString:
		text := ""
		for p.peek().kind == tokenString {
			text += Str(p.next().value)
		}
		return constant{text}
	case p.accept("("):
		if p.accept(")") {
			return tupleExpr{}
		}
		e := p.tuple(p.expression)
		p.expect(")")
		return e
	case p.accept("["):
		var items listExpr
		p.commaList("]", func() { items = append(items, p.expression()) })
		return items
	case p.accept("{"):
		var pairs dictExpr
		p.commaList("}", func() {
			key := p.expression()
			p.expect(":")
			pairs = append(pairs, [2]expr{key, p.expression()})
		})
		return pairs
	}
	panic(p.unexpected("a value"))
}

func (p *parser) variable(name string) expr {
	switch name {
	case "true", "True":
		return constant{true}
	case "false", "False":
		return constant{false}
	case "none", "None":
		return constant{nil}
	}
	if !slices.Contains(p.locals, name) && (!isFunction(name) || !p.peek().is("(")) {
		p.template.variables = append(p.template.variables, name)
	}
	return nameExpr(name)
}

func (p *parser) commaList(closing string, item func()) {
	for !p.accept(closing) {
		item()
		if !p.accept(",") {
			p.expect(closing)
			return
		}
	}
}

func (p *parser) postfix(e expr) expr {
	for {
		switch {
		case p.accept("."):
			e = p.attribute(e)
		case p.accept("["):
			e = p.subscript(e)
			p.expect("]")
		case p.accept("("):
			if a, ok := e.(*attributeExpr); ok && isMutator(a.name) {
				p.template.mutates = true
			}
			e = &callExpr{e, p.arguments()}
		default:
			return e
		}
	}
}

func (p *parser) attribute(object expr) expr {
	if p.peek().kind == tokenNumber {
		return &itemExpr{object, constant{p.next().value}}
	}
	return &attributeExpr{object, p.name()}
}

func (p *parser) subscript(object expr) expr {
	bounds := [3]expr{constant{}, constant{}, constant{}}
	if !p.peek().is(":") {
		bounds[0] = p.tuple(p.expression)
		if !p.peek().is(":") {
			return &itemExpr{object, bounds[0]}
		}
	}
	for i := 1; i < len(bounds) && p.accept(":"); i++ {
		if !p.peek().is(":", "]") {
			bounds[i] = p.expression()
		}
	}
	return &sliceExpr{object, bounds}
}

func (p *parser) arguments() arguments {
	var list arguments
	p.commaList(")", func() {
		var a argument
		if p.peek().is("*", "**") {
			a.name = p.next().text
		} else if p.peek().kind == tokenName && p.peekAt(1).is("=") {
			a.name = p.next().text
			p.next()
		}
		a.value = p.expression()
		list = append(list, a)
	})
	return list
}
