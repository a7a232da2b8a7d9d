package localtree

import (
	"io/fs"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
)

// ignorer tells what git ignores. It reads the tree's .gitignore files itself, as a tree need not be a
// checkout. In a checkout, git adds what other files ignore, and the files that are tracked all the same.
type ignorer struct {
	files    fs.FS
	patterns map[string][]pattern // by directory
	// byGit and tracked have files and directories.
	byGit, tracked map[string]bool
}

type pattern struct {
	*regexp.Regexp
	negated, dirOnly bool
	// literal is in all that the pattern matches, and is quicker to look for.
	literal string
}

func newIgnorer(files fs.FS, dir string) *ignorer {
	i := &ignorer{files: files, patterns: map[string][]pattern{}, byGit: map[string]bool{}, tracked: map[string]bool{}}
	if dir == "" {
		return i
	}
	for _, name := range listFiles(dir, "--cached") {
		for ; name != "."; name = path.Dir(name) {
			i.tracked[name] = true
		}
	}
	// A repository that tracks nothing of the tree may ignore it as a whole, which says nothing about its files.
	if len(i.tracked) > 0 {
		for _, name := range listFiles(dir, "--others", "--ignored", "--exclude-standard", "--directory") {
			i.byGit[name] = true
		}
	}
	return i
}

// listFiles returns nothing where git is absent, or dir is in no checkout.
func listFiles(dir string, flags ...string) (names []string) {
	command := exec.Command("git", append([]string{"-c", "core.fsmonitor=false", "ls-files", "-z"}, flags...)...)
	command.Dir = dir
	// Inside a git hook these would point at another repository.
	command.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return name == "GIT_DIR" || name == "GIT_WORK_TREE" || name == "GIT_INDEX_FILE"
	})
	out, _ := command.Output()
	for name := range strings.FieldsFuncSeq(string(out), func(c rune) bool { return c == 0 }) {
		names = append(names, path.Clean(name))
	}
	return names
}

// ignores also holds for what lies in an ignored directory.
func (i *ignorer) ignores(name string, isDir bool) bool {
	if i.tracked[name] {
		return false
	}
	for ; name != "."; name = path.Dir(name) {
		if i.byGit[name] || i.matches(name, isDir) {
			return true
		}
		isDir = true
	}
	return false
}

// matches goes by the nearest .gitignore that has a pattern for the name, and by its last such pattern.
func (i *ignorer) matches(name string, isDir bool) bool {
	for dir := path.Dir(name); ; dir = path.Dir(dir) {
		relative := strings.TrimPrefix(name, dir+"/")
		for _, p := range slices.Backward(i.patternsIn(dir)) {
			if (isDir || !p.dirOnly) && strings.Contains(relative, p.literal) && p.MatchString(relative) {
				return !p.negated
			}
		}
		if dir == "." {
			return false
		}
	}
}

func (i *ignorer) patternsIn(dir string) []pattern {
	patterns, known := i.patterns[dir]
	if known {
		return patterns
	}
	const maxSize = 1 << 20
	data, _ := readHead(i.files, path.Join(dir, ".gitignore"), maxSize) // Most directories have none.
	for line := range strings.Lines(strings.TrimPrefix(string(data), "\ufeff")) {
		if p, ok := parsePattern(strings.TrimRight(line, "\r\n")); ok {
			patterns = append(patterns, p)
		}
	}
	i.patterns[dir] = patterns
	return patterns
}

var (
	trailingSpace = regexp.MustCompile(`(^|[^\\]) +$`)
	wildcard      = regexp.MustCompile(`^\\.|^\[[!^]?[^\]]+\]|^\*+|^.`)
)

// parsePattern reads a line as gitignore(5) describes it.
func parsePattern(line string) (p pattern, ok bool) {
	line = trailingSpace.ReplaceAllString(line, "$1")
	if line == "" || line[0] == '#' {
		return p, false
	}
	line, p.negated = strings.CutPrefix(line, "!")
	line, p.dirOnly = strings.CutSuffix(line, "/")
	if !strings.ContainsAny(line, `[\`) {
		for part := range strings.FieldsFuncSeq(line, func(c rune) bool { return strings.ContainsRune("*?/", c) }) {
			p.literal = part
		}
	}
	expression := "^"
	if !strings.Contains(line, "/") {
		expression = "(^|/)"
	}
	segments := strings.Split(strings.TrimPrefix(line, "/"), "/")
	for n, segment := range segments {
		isLast := n == len(segments)-1
		isAnyDepth := len(segment) > 1 && strings.Trim(segment, "*") == ""
		switch {
		case isAnyDepth && isLast:
			expression += ".+"
		case isAnyDepth:
			expression += "(.+/)?"
		case isLast:
			expression += translate(segment)
		default:
			expression += translate(segment) + "/"
		}
	}
	compiled, err := regexp.Compile(expression + "$")
	p.Regexp = compiled
	return p, err == nil
}

// translate turns the wildcards of one name into a regular expression.
func translate(segment string) (expression string) {
	for segment != "" {
		part := wildcard.FindString(segment)
		segment = segment[len(part):]
		switch {
		case part[0] == '*':
			expression += "[^/]*"
		case part == "?":
			expression += "[^/]"
		case strings.HasPrefix(part, "[!"), strings.HasPrefix(part, "[^"):
			expression += "[^/" + part[2:]
		case part[0] == '[':
			expression += part
		default:
			expression += regexp.QuoteMeta(strings.TrimPrefix(part, `\`))
		}
	}
	return expression
}
