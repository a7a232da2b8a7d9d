package jinja

import (
	"slices"
	"strconv"
)

// body parses statements up to one of the closing tags, and returns that tag's name.
func (p *parser) body(closing ...string) (block, string) {
	p.descend()
	defer p.ascend()
	defer p.forgetLocals(len(p.locals))
	var body block
	for {
		t := p.next()
		switch t.kind {
		case tokenText:
			body = append(body, textStatement(t.text))
		case tokenPrint:
			body = append(body, printStatement{p.tuple(p.expression)})
			p.expectKind(tokenEnd, `"}}"`)
		case tokenTag:
			tag := p.name()
			if slices.Contains(closing, tag) {
				return body, tag
			}
			body = append(body, p.statement(tag))
			p.endTag()
		default:
			if len(closing) > 0 {
				panic(p.unexpected(strconv.Quote(closing[0])))
			}
			return body, ""
		}
	}
}

func (p *parser) forgetLocals(keep int) { p.locals = p.locals[:keep] }

func (p *parser) endTag() { p.expectKind(tokenEnd, `"%}"`) }

// inner finishes the opening tag and parses the body that follows it.
func (p *parser) inner(closing ...string) (block, string) {
	p.accept(":")
	p.endTag()
	return p.body(closing...)
}

func (p *parser) statement(tag string) statement {
	switch tag {
	case "if":
		return p.ifStatement()
	case "for":
		return p.forStatement()
	case "set":
		return p.setStatement()
	case "with":
		return p.withStatement()
	case "macro":
		return p.macroStatement()
	case "filter":
		captured := &captureExpr{}
		value := p.filters(p.filter(captured))
		captured.body, _ = p.inner("endfilter")
		return printStatement{value}
	case "include", "import", "from", "extends", "block", "call", "autoescape":
		return p.unsupportedStatement(tag)
	}
	panic(syntaxf(p.line, "unexpected tag %q", tag))
}

func (p *parser) unsupportedStatement(tag string) statement {
	for p.peek().kind != tokenEnd && p.peek().kind != tokenEOF {
		p.next()
	}
	if tag == "block" || tag == "call" || tag == "autoescape" {
		p.inner("end" + tag)
	}
	return unsupportedStatement(tag)
}

func (p *parser) filters(e expr) expr {
	for p.accept("|") {
		e = p.filter(e)
	}
	return e
}

func (p *parser) ifStatement() statement {
	var branches ifStatement
	tag := "elif"
	for tag == "elif" {
		b := branch{condition: p.tuple(p.or)}
		b.body, tag = p.inner("endif", "elif", "else")
		branches = append(branches, b)
	}
	if tag == "else" {
		body, _ := p.inner("endif")
		branches = append(branches, branch{constant{true}, body})
	}
	return branches
}

func (p *parser) forStatement() statement {
	outerLocals := len(p.locals)
	s := &forStatement{target: p.target()}
	p.expect("in")
	s.items = p.tuple(p.or)
	p.declare(s.target)
	if p.accept("if") {
		s.condition = p.expression()
	}
	if p.accept("recursive") {
		s.items = unsupportedStatement("for ... recursive")
	}
	p.locals = append(p.locals, "loop")
	var tag string
	s.body, tag = p.inner("endfor", "else")
	p.forgetLocals(outerLocals)
	if tag == "else" {
		s.otherwise, _ = p.inner("endfor")
	}
	return s
}

// target parses what is assigned to: a name, or names to unpack into.
func (p *parser) target() expr {
	p.descend()
	defer p.ascend()
	return p.tuple(func() expr {
		if !p.accept("(") {
			return nameExpr(p.name())
		}
		inner := p.target()
		p.expect(")")
		return inner
	})
}

func (p *parser) declare(target expr) {
	switch t := target.(type) {
	case nameExpr:
		p.locals = append(p.locals, string(t))
	case tupleExpr:
		for _, item := range t {
			p.declare(item)
		}
	}
}

func (p *parser) setStatement() statement {
	s := &setStatement{}
	if p.peekAt(1).is(".") {
		object := p.variable(p.name())
		p.next()
		s.target = &attributeExpr{object, p.name()}
	} else {
		s.target = p.target()
	}
	if p.accept("=") {
		s.value = p.tuple(p.expression)
	} else {
		captured := &captureExpr{}
		s.value = p.filters(captured)
		captured.body, _ = p.inner("endset")
	}
	p.declare(s.target)
	return s
}

func (p *parser) withStatement() statement {
	defer p.forgetLocals(len(p.locals))
	s := &withStatement{}
	for more := p.peek().kind != tokenEnd; more; more = p.accept(",") {
		s.targets = append(s.targets, p.target())
		p.expect("=")
		s.values = append(s.values, p.expression())
	}
	p.declare(s.targets)
	s.body, _ = p.inner("endwith")
	return s
}

func (p *parser) macroStatement() statement {
	s := &macroStatement{name: p.name()}
	p.locals = append(p.locals, s.name)
	defer p.forgetLocals(len(p.locals))
	p.expect("(")
	p.commaList(")", func() {
		name := p.name()
		var fallback expr = constant{Undefined{Name: name}}
		if p.accept("=") {
			fallback = p.expression()
		}
		s.parameters = append(s.parameters, name)
		s.defaults = append(s.defaults, fallback)
		p.locals = append(p.locals, name)
	})
	s.body, _ = p.inner("endmacro")
	return s
}
