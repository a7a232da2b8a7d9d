package process

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
)

var plainWord = regexp.MustCompile(`^[\w@./:+,-][\w@./:+,=-]*$`)

// Quote writes s as one word of a POSIX shell.
func Quote(s string) string {
	if plainWord.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// Line returns what to type to run the command from a shell whose environment is base.
func Line(command *exec.Cmd, base []string) string {
	words := []string{"env"}
	for _, entry := range base {
		name, _, _ := strings.Cut(entry, "=")
		if !slices.ContainsFunc(command.Env, func(e string) bool { return strings.HasPrefix(e, name+"=") }) {
			words = append(words, "-u", Quote(name))
		}
	}
	for _, entry := range command.Environ() {
		if !slices.Contains(base, entry) {
			words = append(words, assignment(entry, base))
		}
	}
	for _, arg := range append([]string{command.Path}, command.Args[1:]...) {
		words = append(words, Quote(arg))
	}
	return strings.Join(words, " ")
}

func assignment(entry string, base []string) string {
	name, value, _ := strings.Cut(entry, "=")
	for _, old := range base {
		path, isPath := strings.CutPrefix(old, "PATH=")
		if added, ok := strings.CutSuffix(value, ":"+path); ok && isPath && name == "PATH" {
			return "PATH=" + Quote(added) + `:"$PATH"`
		}
	}
	return name + "=" + Quote(value)
}
