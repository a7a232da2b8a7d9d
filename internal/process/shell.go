package process

import (
	"regexp"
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
