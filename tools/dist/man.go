package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spraycan/spraycan/internal/versions"
)

// page is a command's man page. It is made from --help, so the two cannot disagree, and the product
// links no generator.
type page struct {
	words    []string // "env", "create"
	summary  string
	about    string
	sections []section
}

// section is a heading of --help, such as "Flags:", and the lines below it.
type section struct {
	title string
	lines []string
}

// entry is a line that names a command or flag, and explains it.
var entry = regexp.MustCompile(`^ +(\S.*?)(?:  +(.*))?$`)

// readPages returns the page of a command, and those of all below it.
func readPages(spraycan program, words []string, summary string) ([]*page, error) {
	help, err := spraycan(append(slices.Clone(words), "--help")...)
	if err != nil {
		return nil, err
	}
	p := parseHelp(words, summary, help)
	pages := []*page{p}
	for _, s := range p.sections {
		for name, summary := range s.commands {
			below, err := readPages(spraycan, append(slices.Clone(words), name), summary)
			if err != nil {
				return nil, err
			}
			pages = append(pages, below...)
		}
	}
	return pages, nil
}

func parseHelp(words []string, summary, help string) *page {
	about, rest, _ := strings.Cut(help, "\nUsage:\n")
	p := &page{words, summary, strings.TrimSpace(about), []section{{title: "Usage"}}}
	for line := range strings.SplitSeq(rest, "\n") {
		if last := &p.sections[len(p.sections)-1]; line == "" || line[0] == ' ' {
			last.lines = append(last.lines, line)
		} else if title, ok := strings.CutSuffix(line, ":"); ok {
			p.sections = append(p.sections, section{title: title})
		}
	}
	return p
}

func (s section) isFlags() bool { return strings.HasSuffix(s.title, "Flags") }

// commands yields the name and summary of each command that the section lists.
func (s section) commands(yield func(name, summary string) bool) {
	if s.isFlags() || slices.Contains([]string{"Usage", "Aliases", "Examples"}, s.title) {
		return
	}
	for _, line := range s.lines {
		if name, summary, ok := strings.Cut(strings.TrimSpace(line), " "); ok && name != "help" && !yield(name, strings.TrimSpace(summary)) {
			return
		}
	}
}

func pageName(words ...string) string {
	return strings.Join(append([]string{"spraycan"}, words...), "-")
}

func (p *page) name() string { return pageName(p.words...) }

func (p *page) roff() string {
	var synopsis, commands, options, examples, related, description strings.Builder
	for _, s := range p.sections {
		switch {
		case s.title == "Usage":
			synopsis.WriteString(verbatim(s.lines))
		case s.title == "Examples":
			examples.WriteString(verbatim(s.lines))
		case s.isFlags():
			options.WriteString(flagList(s.lines))
		default:
			commands.WriteString(p.commandList(s))
		}
	}
	for i, paragraph := range strings.Split(p.about, "\n\n") {
		if i > 0 {
			description.WriteString(".PP\n")
		}
		if isLaidOut(paragraph) {
			description.WriteString(verbatim(strings.Split(strings.ReplaceAll(paragraph, "\t", "  "), "\n")))
		} else {
			description.WriteString(escape(paragraph) + "\n")
		}
	}
	if len(p.words) > 0 {
		fmt.Fprintf(&related, ".BR %s (1)\n", escape(pageName(p.words[:len(p.words)-1]...)))
	}
	out := fmt.Sprintf(".TH %s 1 %s \"spraycan %s\"\n.ad l\n.nh\n.SH NAME\n%s \\- %s\n",
		escape(strings.ToUpper(p.name())), releaseDate().Format(time.DateOnly), versions.Spraycan, escape(p.name()), escape(p.summary))
	for _, part := range [][2]string{
		{"SYNOPSIS", synopsis.String()}, {"DESCRIPTION", description.String()}, {"COMMANDS", commands.String()},
		{"OPTIONS", options.String()}, {"EXAMPLES", examples.String()}, {"SEE ALSO", related.String()},
	} {
		if part[1] != "" {
			out += ".SH " + part[0] + "\n" + part[1]
		}
	}
	return out
}

func (p *page) commandList(s section) (out string) {
	for name, summary := range s.commands {
		out += fmt.Sprintf(".TP\n.BR %s (1)\n%s\n", escape(p.name()+"-"+name), escape(summary))
	}
	if out == "" || s.title == "Available Commands" {
		return out
	}
	return ".SS " + escape(s.title) + "\n" + out
}

func flagList(lines []string) (out string) {
	for _, line := range lines {
		if match := entry.FindStringSubmatch(line); match != nil && match[1][0] == '-' {
			out += fmt.Sprintf(".TP\n\\fB%s\\fR\n%s\n", escape(match[1]), escape(match[2]))
		} else if match != nil {
			out += escape(strings.TrimSpace(line)) + "\n"
		}
	}
	return out
}

// isLaidOut reports whether a paragraph of help is indented or has columns.
func isLaidOut(paragraph string) bool {
	return strings.HasPrefix(paragraph, "\t") || strings.Contains(paragraph, "  ")
}

func verbatim(lines []string) string {
	return ".nf\n" + escape(unindent(lines)) + "\n.fi\n"
}

func unindent(lines []string) string {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(strings.TrimPrefix(line, "  ") + "\n")
	}
	return strings.Trim(text.String(), "\n")
}

// Left alone, roff would read some of these as requests, and print others as glyphs that no shell takes.
var roffNames = map[rune]string{'\\': `\e`, '-': `\-`, '\'': `\(aq`, '"': `\(dq`, '`': `\(ga`, '~': `\(ti`, '^': `\(ha`}

func escape(text string) string {
	var out strings.Builder
	for i, r := range text {
		switch {
		case roffNames[r] != "":
			out.WriteString(roffNames[r])
		case r == '.' && (i == 0 || text[i-1] == '\n'):
			out.WriteString(`\&.`)
		case r > '~':
			fmt.Fprintf(&out, `\[u%04X]`, r)
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}
