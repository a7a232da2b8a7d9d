package ansible

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/kubespray/jinja"
)

var (
	iniSection = regexp.MustCompile(`^\[([^:\]\s]+)(?::(\w+))?\]\s*(?:#.*)?$`)
	iniChild   = regexp.MustCompile(`^([^:\]\s]+)\s*(?:#.*)?$`)
	// lineBreaks are those of Python's splitlines.
	lineBreaks = strings.NewReplacer("\r", "\n", "\v", "\n", "\f", "\n", "\x1c", "\n", "\x1d", "\n", "\x1e", "\n",
		"\u0085", "\n", "\u2028", "\n", "\u2029", "\n")
)

// iniParser reads an INI inventory. Its errors never quote a line, which may hold a password.
type iniParser struct {
	inv   *Inventory
	file  *file
	line  int
	group *group
	kind  string
	// undeclared holds the groups that were named ahead of their own section.
	undeclared map[string]*forwardGroup
}

type forwardGroup struct {
	line    int
	parents []*group
}

func (inv *Inventory) parseINI(f *file) error {
	if strings.HasPrefix(f.content, byteOrderMark) {
		return fmt.Errorf("%s: %w", f.name, errByteOrderMark)
	}
	p := &iniParser{inv: inv, file: f, group: inv.group("ungrouped"), undeclared: map[string]*forwardGroup{}}
	for line := range strings.Lines(lineBreaks.Replace(f.content)) {
		p.line++
		if err := p.parseLine(strings.TrimSpace(line)); err != nil {
			return err
		}
	}
	var failures []error
	for _, name := range slices.Sorted(maps.Keys(p.undeclared)) {
		p.line = p.undeclared[name].line
		err := p.errorf("the group %s is not defined; add a [%s] section, even an empty one", name, name)
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

func (p *iniParser) errorf(format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", p.file.name, p.line, fmt.Sprintf(format, args...))
}

func (p *iniParser) parseLine(line string) error {
	if line == "" || line[0] == '#' || line[0] == ';' {
		return nil
	}
	if match := iniSection.FindStringSubmatch(line); match != nil {
		return p.startSection(match[1], match[2])
	}
	switch {
	case line[0] == '[' && strings.HasSuffix(line, "]"):
		return p.errorf("a section must read [group], [group:vars] or [group:children], with no spaces")
	case p.kind == "vars":
		name, value, ok := strings.Cut(line, "=")
		if !ok {
			return p.errorf("expected name=value")
		}
		return p.group.set(p.variable(strings.TrimSpace(name), strings.TrimSpace(value)))
	case p.kind == "children":
		return p.parseChild(line)
	}
	return p.parseHost(line)
}

func (p *iniParser) startSection(name, kind string) error {
	if !slices.Contains([]string{"", "hosts", "vars", "children"}, kind) {
		return p.errorf("the section type :%s is unknown; use :vars or :children", kind)
	}
	if kind == "vars" && p.inv.groups[name] == nil {
		p.forward(name)
	}
	p.group = p.inv.group(name)
	p.kind = kind
	if len(p.inv.groups) > maxGroups {
		return p.errorf("%v", errTooManyGroups)
	}
	if forward := p.undeclared[name]; forward != nil && kind != "vars" {
		delete(p.undeclared, name)
		for _, parent := range forward.parents {
			if err := parent.addChild(p.group); err != nil {
				return p.errorf("%v", err)
			}
		}
	}
	return nil
}

func (p *iniParser) forward(name string) *forwardGroup {
	if p.undeclared[name] == nil {
		p.undeclared[name] = &forwardGroup{line: p.line}
	}
	return p.undeclared[name]
}

func (p *iniParser) parseChild(line string) error {
	match := iniChild.FindStringSubmatch(line)
	if match == nil {
		return p.errorf("expected the name of a group")
	}
	child := p.inv.groups[match[1]]
	if child == nil {
		forward := p.forward(match[1])
		forward.parents = append(forward.parents, p.group)
	} else if err := p.group.addChild(child); err != nil {
		return p.errorf("%v", err)
	}
	return nil
}

func (p *iniParser) parseHost(line string) error {
	words, ok := shellWords(line)
	if !ok {
		return p.errorf("a quote is not closed, or the line ends with a backslash; keep each host on one line")
	}
	if words[0] == "---" || strings.HasSuffix(words[0], ":") {
		return p.errorf("this looks like YAML; give the file the extension .yml")
	}
	vars := Vars{}
	for _, word := range words[1:] {
		name, value, ok := strings.Cut(word, "=")
		if !ok {
			return p.errorf("expected name=value after the host; quote a value that has spaces")
		}
		vars[name] = p.variable(name, value)
	}
	return p.inv.addHosts(p.group, words[0], vars, p.file.name, p.line)
}

// variable types a value as a Python literal: False is a bool, and false a string.
func (p *iniParser) variable(name, text string) *Variable {
	value, ok := jinja.Literal(text)
	if !ok {
		value = text
	}
	return p.file.variable(name, value, FromInventory, p.line)
}

// shellWords splits as Python's shlex does, where # starts a comment even within a word.
func shellWords(line string) (words []string, ok bool) {
	var word strings.Builder
	var quote byte
	inWord := false
	for i := 0; i < len(line) && (quote != 0 || line[i] != '#'); i++ {
		c := line[i]
		switch {
		case quote == 0 && (c == ' ' || c == '\t'):
			if inWord {
				words = append(words, word.String())
			}
			word.Reset()
			inWord = false
			continue
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote != 0 && c == quote:
			quote = 0
		case c == '\\' && i+1 == len(line):
			return nil, false
		case c == '\\' && (quote == 0 || quote == '"' && (line[i+1] == '"' || line[i+1] == '\\')):
			i++
			word.WriteByte(line[i])
		default:
			word.WriteByte(c)
		}
		inWord = true
	}
	if inWord {
		words = append(words, word.String())
	}
	return words, quote == 0
}
