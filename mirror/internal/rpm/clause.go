package rpm

import (
	"fmt"
	"slices"
)

// maxClauses bounds what one rich dependency may multiply out to.
const maxClauses = 10_000

// clause says: where all of when are installed, one of then must be. With no then, it forbids when.
type clause struct {
	when, then []*pkg

	// The clause stands for "owner verb subject". A request has only a subject.
	owner   *pkg
	verb    string
	subject fmt.Stringer
}

const verbNeeds = "needs"

func (c *clause) String() string { return fmt.Sprint(c.owner, " ", c.verb, " ", c.subject) }

// isEmptyClause reports whether a clause names no package, so that nothing can meet it.
func isEmptyClause(c clause) bool { return len(c.then)+len(c.when) == 0 }

// isChoice reports whether packages of several names would do.
func (c *clause) isChoice() bool {
	return slices.ContainsFunc(c.then, func(p *pkg) bool { return p.name != c.then[0].name })
}

// clausesOf returns all that installing p commits a node to.
func (pl *pool) clausesOf(p *pkg) []*clause {
	var all []*clause
	add := func(verb string, d *dependency, clauses []clause) {
		for _, c := range clauses {
			if slices.Contains(c.then, p) {
				continue
			}
			when := append([]*pkg{p}, c.when...)
			all = append(all, &clause{when: when, then: c.then, owner: p, verb: verb, subject: d})
		}
	}
	for _, d := range p.related[requires] {
		add(verbNeeds, d, pl.formula(d, true))
	}
	// A package may conflict with what it provides, and obsolete its own name.
	for _, d := range p.related[conflicts] {
		add("conflicts with", d, filter(pl.formula(d, false), func(c clause) bool {
			return len(c.then) > 0 || slices.ContainsFunc(c.when, func(other *pkg) bool { return other != p })
		}))
	}
	for _, d := range p.related[obsoletes] {
		add("obsoletes", d, forbidEach(filter(pl.named(d), func(other *pkg) bool { return other.name != p.name })))
	}
	return all
}

// formula returns the clauses that make d true, or false.
func (pl *pool) formula(d *dependency, truth bool) []clause {
	// Negating a formula swaps its conjunctions and disjunctions.
	both := conjoin
	either := disjoin
	if !truth {
		both, either = either, both
	}
	operands := make([][]clause, len(d.operands))
	for i, operand := range d.operands {
		operands[i] = pl.formula(operand, truth)
	}
	switch d.operator {
	case "and":
		return both(operands...)
	case "or":
		return either(operands...)
	case "if", "unless":
		outer := both
		inner := either
		if d.operator == "unless" {
			outer, inner = inner, outer
		}
		first := inner(operands[0], pl.formula(d.operands[1], !truth))
		if len(operands) == 2 {
			return first
		}
		return outer(first, inner(operands[2], operands[1]))
	}
	if truth {
		return []clause{{then: pl.providers(d)}}
	}
	return forbidEach(pl.providers(d))
}

func forbidEach(packages []*pkg) (clauses []clause) {
	for _, p := range packages {
		clauses = append(clauses, clause{when: []*pkg{p}})
	}
	return clauses
}

func conjoin(formulas ...[]clause) []clause { return slices.Concat(formulas...) }

// disjoin multiplies formulas out. Past maxClauses it keeps to the first of them, which is stricter.
func disjoin(formulas ...[]clause) []clause {
	product := formulas[0]
	for _, formula := range formulas[1:] {
		if len(product)*len(formula) > maxClauses {
			continue
		}
		var next []clause
		for _, a := range product {
			for _, b := range formula {
				next = append(next, clause{when: slices.Concat(a.when, b.when), then: slices.Concat(a.then, b.then)})
			}
		}
		product = next
	}
	return product
}
