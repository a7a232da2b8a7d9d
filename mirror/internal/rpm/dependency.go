package rpm

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
)

// sense says which side of a version a dependency accepts. Zero accepts any version.
type sense uint8

const (
	less sense = 1 << iota
	equal
	greater
)

// How each sense is spelled in a spec file, and in repository metadata.
var (
	senseSymbols = []string{less: "<", equal: "=", less | equal: "<=", greater: ">", greater | equal: ">="}
	senseFlags   = []string{less: "LT", equal: "EQ", less | equal: "LE", greater: "GT", greater | equal: "GE"}
)

func parseSense(spellings []string, s string) sense { return sense(max(0, slices.Index(spellings, s))) }

// dependency is a capability with an optional range of versions, or a rich expression over such.
// Packages share equal dependencies, so none is changed once it is read.
type dependency struct {
	name  string // of a rich dependency, its whole text
	sense sense
	evr   evr
	pre   bool // needed by a scriptlet, which matters only to the order of installation

	// operator is one of and, or, with, without, if and unless. The last two have the condition
	// as their second operand, and the else branch, if any, as their third.
	operator string
	operands []*dependency
}

func (d *dependency) String() string {
	if d.sense == 0 {
		return d.name
	}
	return d.name + " " + senseSymbols[d.sense] + " " + d.evr.String()
}

// overlaps reports whether some version lies in both ranges.
func (d *dependency) overlaps(other *dependency) bool {
	if d.sense == 0 || other.sense == 0 {
		return true
	}
	switch order := d.evr.compare(other.evr); {
	case order < 0:
		return d.sense&greater != 0 || other.sense&less != 0
	case order > 0:
		return d.sense&less != 0 || other.sense&greater != 0
	case d.evr.release == "" && other.evr.release != "" && d.sense&equal != 0,
		other.evr.release == "" && d.evr.release != "" && other.sense&equal != 0:
		return true // "= 1.0" stands for every release of 1.0
	}
	return d.sense&other.sense != 0
}

// parts yields d and every dependency inside it.
func (d *dependency) parts() iter.Seq[*dependency] {
	return func(yield func(*dependency) bool) { d.walk(yield) }
}

func (d *dependency) walk(yield func(*dependency) bool) bool {
	return yield(d) && !slices.ContainsFunc(d.operands, func(operand *dependency) bool { return !operand.walk(yield) })
}

func (d *dependency) isConditional() bool { return d.operator == "if" || d.operator == "unless" }

const maxNesting = 32

// parseDependency reads "name", "name >= 1:2-3" or "(a or (b if c))".
func parseDependency(text string) (*dependency, error) {
	parser := dependencyParser{rest: text}
	d, err := parser.operand(0)
	if rest := strings.TrimSpace(parser.rest); err == nil && rest != "" {
		err = fmt.Errorf("unexpected %.40q", rest)
	}
	if err != nil {
		return nil, fmt.Errorf("dependency %.200q: %w", text, err)
	}
	return d, nil
}

type dependencyParser struct{ rest string }

func (p *dependencyParser) take(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(strings.TrimSpace(p.rest), prefix)
	return found
}

// word ends at a space, or at a parenthesis that it did not open: perl(Foo) is one word.
func (p *dependencyParser) word() string {
	s := strings.TrimSpace(p.rest)
	var open, end int
	for ; end < len(s) && s[end] > ' ' && (s[end] != ')' || open > 0); end++ {
		switch s[end] {
		case '(':
			open++
		case ')':
			open--
		}
	}
	p.rest = s[end:]
	return s[:end]
}

func (p *dependencyParser) operand(depth int) (*dependency, error) {
	start := strings.TrimSpace(p.rest)
	if !p.take("(") {
		return p.capability()
	}
	if depth == maxNesting {
		return nil, fmt.Errorf("it nests deeper than %d", maxNesting)
	}
	d := &dependency{operator: "and"}
	for {
		operand, err := p.operand(depth + 1)
		if err != nil {
			return nil, err
		}
		d.operands = append(d.operands, operand)
		if p.take(")") {
			d.name = strings.TrimSpace(start[:len(start)-len(strings.TrimSpace(p.rest))])
			return d, nil
		}
		if word := p.word(); !d.continueWith(word) {
			return nil, fmt.Errorf("expected an operator or a closing parenthesis, found %.40q", word)
		}
	}
}

// continueWith takes the word after an operand, if the grammar allows it there.
func (d *dependency) continueWith(word string) bool {
	switch {
	case len(d.operands) == 1:
		d.operator = word
		return slices.Contains([]string{"and", "or", "with", "without", "if", "unless"}, word)
	case d.isConditional():
		return word == "else" && len(d.operands) == 2
	}
	return word == d.operator && word != "without"
}

func (p *dependencyParser) capability() (*dependency, error) {
	d := &dependency{name: p.word()}
	if d.name == "" {
		return nil, errors.New("a name is missing")
	}
	for _, s := range []sense{less | equal, greater | equal, less, greater, equal} {
		if p.take(senseSymbols[s]) {
			p.take("=") // rpm reads == as =
			d.sense = s
			d.evr = parseEVR(p.word())
			if d.evr.version == "" {
				return nil, errors.New("a version is missing")
			}
			break
		}
	}
	return d, nil
}
