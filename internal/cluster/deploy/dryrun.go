package deploy

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/process"
)

const (
	// lineWidth is the width at which a command is wrapped, with room for " \" or " &&".
	lineWidth = 97
	indent    = "  "
)

// printCommands prints the commands of a run. It writes the files that they name, and changes no node.
func (r *run) printCommands(ctx context.Context, console Console) error {
	r.journal = newJournal(Console{In: console.In, Out: console.Err, Err: console.Err, Vault: console.Vault}, io.Discard)
	if err := r.refreshForPlaybook(ctx, r.log); err != nil {
		return err
	}
	if err := inTurn(ctx, r.planMembers, r.reviewMoveIn, r.runBefore, r.prepareMembers); err != nil {
		return err
	}
	var commands []string
	for _, p := range r.plays() {
		command, err := r.ansiblePlaybook(p)
		if err != nil {
			return err
		}
		commands = append(commands, shellCommand(command, os.Environ()))
	}
	if names := r.addonNames(); len(names) > 0 {
		words, err := r.addonApplyWords(names)
		if err != nil {
			return err
		}
		commands = append(commands, wrap(argumentPhrases(words)))
	}
	_, err := fmt.Fprintln(console.Out, strings.Join(commands, " &&\n"))
	return err
}

// addonApplyWords returns the spraycan command that does what applyAddons does.
func (r *run) addonApplyWords(names []string) ([]string, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	words := []string{self, "addon", "apply", "--site", r.env.Site().Dir(), "--bundle", r.bundle.ID(), r.env.Name}
	words = append(words, names...)
	if args := r.args.forAnyPlaybook(); len(args) > 0 {
		words = slices.Concat(words, []string{"--"}, args)
	}
	return words, nil
}

// phrase is shell text that stays on one line. If it is too long for that, a line may end between
// its pieces, which have no space between them.
type phrase []string

// shellCommand returns what to type to run a command from a shell whose environment is base.
func shellCommand(command *exec.Cmd, base []string) string {
	phrases := []phrase{{"env"}}
	for _, entry := range base {
		name, _, _ := strings.Cut(entry, "=")
		setsName := func(other string) bool { return strings.HasPrefix(other, name+"=") }
		if !slices.ContainsFunc(command.Env, setsName) {
			phrases = append(phrases, phrase{"-u " + process.Quote(name)})
		}
	}
	for _, entry := range command.Environ() {
		if !slices.Contains(base, entry) {
			phrases = append(phrases, assignmentPhrase(entry, base))
		}
	}
	words := append([]string{command.Path}, command.Args[1:]...)
	return wrap(append(phrases, argumentPhrases(words)...))
}

// assignmentPhrase quotes NAME=VALUE, with a piece for each item of a list of paths.
func assignmentPhrase(entry string, base []string) phrase {
	name, value, _ := strings.Cut(entry, "=")
	extendsPath := false
	for _, old := range base {
		if path, ok := strings.CutPrefix(old, "PATH="); ok && name == "PATH" {
			value, extendsPath = strings.CutSuffix(value, ":"+path)
		}
	}
	var pieces phrase
	for _, item := range strings.SplitAfter(value, ":") {
		pieces = append(pieces, process.Quote(item))
	}
	pieces[0] = name + "=" + pieces[0]
	if extendsPath {
		pieces = append(pieces, `:"$PATH"`)
	}
	return pieces
}

// argumentPhrases quotes words, and keeps each option together with the word after it.
func argumentPhrases(words []string) (phrases []phrase) {
	for i, word := range words {
		followsOption := i > 0 && strings.HasPrefix(words[i-1], "-") && !strings.HasPrefix(word, "-")
		if followsOption {
			phrases[len(phrases)-1][0] += " " + process.Quote(word)
		} else {
			phrases = append(phrases, phrase{process.Quote(word)})
		}
	}
	return phrases
}

// wrap joins phrases into lines that end in a backslash. It never splits a path.
func wrap(phrases []phrase) string {
	var lines []string
	line := strings.Join(phrases[0], "")
	for _, p := range phrases[1:] {
		whole := strings.Join(p, "")
		if len(line)+len(" ")+len(whole) <= lineWidth {
			line += " " + whole
			continue
		}
		lines = append(lines, line+" ")
		line = indent + p[0]
		for _, piece := range p[1:] {
			if len(line)+len(piece) > lineWidth {
				lines = append(lines, line)
				line = "" // An indent would split the word.
			}
			line += piece
		}
	}
	return strings.Join(append(lines, line), "\\\n")
}
