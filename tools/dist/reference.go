package main

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
)

// sharedFrom is how many commands must have the same flag for the reference to explain it only once.
const sharedFrom = 5

// flag is one entry of a command's flags.
type flag struct {
	spelling string // "-f, --file spec"
	meaning  string
}

// name returns the long name, such as "--file".
func (f flag) name() string {
	_, rest, _ := strings.Cut(f.spelling, "--")
	name, _, _ := strings.Cut(rest, " ")
	return "--" + name
}

// flags returns the command's flags, except --help.
func (p *page) flags() []flag {
	var flags []flag
	for _, s := range p.sections {
		if !s.isFlags() {
			continue
		}
		for _, line := range s.lines {
			match := entry.FindStringSubmatch(line)
			switch {
			case match == nil:
			case match[1][0] == '-':
				flags = append(flags, flag{spelling: match[1], meaning: match[2]})
			case len(flags) > 0:
				flags[len(flags)-1].meaning += " " + strings.TrimSpace(line)
			}
		}
	}
	return slices.DeleteFunc(flags, func(f flag) bool { return f.name() == "--help" })
}

// writeReference writes the manual's command reference for a binary.
func writeReference(binary, file string) error {
	markdown, err := reference(binaryProgram(binary))
	if err != nil {
		return err
	}
	return os.WriteFile(file, []byte(markdown), 0o644)
}

// reference returns the help of every command as one Markdown page.
func reference(spraycan program) (string, error) {
	pages, err := readPages(spraycan, nil, "")
	if err != nil {
		return "", err
	}
	// Cobra writes these itself, and they are long.
	pages = slices.DeleteFunc(pages, func(p *page) bool { return len(p.words) > 1 && p.words[0] == "completion" })
	shared := sharedFlags(pages)
	root := pages[0]
	blocks := []string{"# Commands", "<!-- `make docs` writes this page from the commands' help. Do not edit it. -->"}
	blocks = append(blocks, paragraphs(root.about)...)
	for _, s := range root.sections {
		if list := root.linksTo(s); list != "" {
			blocks = append(blocks, "**"+escapeMarkdown(s.title)+"**", list)
		}
	}
	if len(shared) > 0 {
		blocks = append(blocks, "## Common flags", "Each command below names those that it takes.", flagTable(shared))
	}
	for _, p := range pages[1:] {
		blocks = append(blocks, p.markdown(shared)...)
	}
	return strings.Join(blocks, "\n\n") + "\n", nil
}

// sharedFlags returns the flags that many commands have, in the order of their names.
func sharedFlags(pages []*page) []flag {
	uses := map[flag]int{}
	for _, p := range pages {
		for _, f := range p.flags() {
			uses[f]++
		}
	}
	maps.DeleteFunc(uses, func(_ flag, count int) bool { return count < sharedFrom })
	return slices.SortedFunc(maps.Keys(uses), func(a, b flag) int {
		return strings.Compare(a.name()+" "+a.meaning, b.name()+" "+b.meaning)
	})
}

// linksTo lists the commands that a section of the help names.
func (p *page) linksTo(s section) string {
	var items []string
	for name, summary := range s.commands {
		items = append(items, fmt.Sprintf("- [`%s`](#%s-%s): %s", name, p.name(), name, escapeMarkdown(summary)))
	}
	return strings.Join(items, "\n")
}

// markdown returns the blocks that describe one command.
func (p *page) markdown(shared []flag) []string {
	blocks := []string{"## spraycan " + strings.Join(p.words, " ")}
	for _, s := range p.sections {
		if s.title == "Usage" {
			blocks = append(blocks, fenced("", s.lines))
		}
	}
	blocks = append(blocks, paragraphs(p.about)...)
	var own []flag
	var common []string
	for _, f := range p.flags() {
		if slices.Contains(shared, f) {
			common = append(common, "`"+f.name()+"`")
		} else {
			own = append(own, f)
		}
	}
	if len(own) > 0 {
		blocks = append(blocks, flagTable(own))
	}
	if len(common) > 0 {
		blocks = append(blocks, "[Common flags](#common-flags): "+strings.Join(common, ", "))
	}
	for _, s := range p.sections {
		if s.title == "Examples" {
			blocks = append(blocks, fenced("sh", s.lines))
		}
	}
	return blocks
}

func flagTable(flags []flag) string {
	rows := []string{"| Flag | Meaning |", "|---|---|"}
	for _, f := range flags {
		spelling := strings.ReplaceAll(f.spelling, "|", `\|`)
		rows = append(rows, fmt.Sprintf("| `%s` | %s |", spelling, escapeMarkdown(f.meaning)))
	}
	return strings.Join(rows, "\n")
}

// paragraphs turns a description into blocks. What is laid out with spaces keeps its layout.
func paragraphs(about string) []string {
	var blocks []string
	for paragraph := range strings.SplitSeq(about, "\n\n") {
		if isLaidOut(paragraph) {
			blocks = append(blocks, fenced("", strings.Split(paragraph, "\n")))
		} else {
			blocks = append(blocks, escapeMarkdown(paragraph))
		}
	}
	return blocks
}

func fenced(language string, lines []string) string {
	return "```" + language + "\n" + unindent(lines) + "\n```"
}

// escapeMarkdown keeps a renderer from taking help for emphasis, links, tags, formulas or table cells.
var escapeMarkdown = strings.NewReplacer(
	`\`, `\\`, "*", `\*`, "<", `\<`, "[", `\[`, "|", `\|`, "~", `\~`, "$", `\$`, "\n-", "\n\\-", "\n#", "\n\\#",
).Replace
