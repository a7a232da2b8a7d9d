package chart

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/spraycan/spraycan/internal/text"
)

// ignoreRules are the lines of a .helmignore, which are not quite those of git.
type ignoreRules []string

func readIgnoreRules(dir string) (ignoreRules, error) {
	data, err := text.ReadFile(filepath.Join(dir, ".helmignore"), maxMetadataSize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var rules ignoreRules
	for line := range strings.Lines(string(data)) {
		rule := strings.TrimSpace(line)
		if rule == "" || rule[0] == '#' {
			continue
		}
		if _, err := path.Match(rule, "abc"); err != nil || strings.Contains(rule, "**") {
			return nil, fmt.Errorf(".helmignore: helm cannot read the pattern %q", rule)
		}
		rules = append(rules, rule)
	}
	return append(rules, "templates/.?*"), nil
}

// ignores reports whether helm leaves a file out. To helm, "!" means all that the pattern does not match.
func (rules ignoreRules) ignores(name string, isDir bool) bool {
	for _, rule := range rules {
		rule, isNegated := strings.CutPrefix(rule, "!")
		rule, onlyDirs := strings.CutSuffix(rule, "/")
		subject := name
		if !strings.Contains(rule, "/") {
			subject = path.Base(name)
		}
		matches, _ := path.Match(strings.TrimPrefix(rule, "/"), subject) // It was checked when it was read.
		matches = matches && (isDir || !onlyDirs)
		if matches != isNegated {
			return true
		}
	}
	return false
}
