package localtree

import (
	"bytes"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
)

// autoLoaded matches the files that Ansible finds without being told their names.
var autoLoaded = regexp.MustCompile(`(^|/)(tasks|handlers|defaults|vars|meta|group_vars|host_vars)/.*\.(ya?ml|json)$|` +
	`(^|/)(plugins|library|module_utils|\w+_plugins)/.*\.py$`)

// pathsIn returns the words of a file that may be paths. Manuals and comments use nothing.
func pathsIn(name string, data []byte) (words []string) {
	if showsExamples.MatchString(name) || path.Base(name) == ".gitignore" || bytes.ContainsRune(data, 0) {
		return nil
	}
	for line := range strings.Lines(string(data)) {
		if !strings.HasPrefix(strings.TrimSpace(line), "#") {
			words = slices.AppendSeq(words, strings.FieldsFuncSeq(line, endsPath))
		}
	}
	return words
}

func endsPath(c rune) bool {
	return c <= ' ' || strings.ContainsRune("\"'`,:;=()[]{}<>|&*$", c)
}

// onDemand returns what paths name in the parts of the tree that travel only when they are referred to.
// It takes a path's first two levels whole, as a playbook there has its roles beside it.
func (s *Selection) onDemand(paths []string) (wanted []string) {
	for _, word := range paths {
		if s.rules.OnDemand == nil || !strings.Contains(word, "/") || strings.HasPrefix(word, "//") {
			continue
		}
		name := path.Clean("/" + word)[1:]
		levels := strings.Split(name, "/")
		if name != "" && s.rules.OnDemand(levels[0]) && exists(s.files, name) {
			wanted = append(wanted, path.Join(levels[:min(2, len(levels))]...))
		}
	}
	return wanted
}

// usage tells which files those that travel may use.
type usage struct {
	files fs.FS
	// words has the names and paths that are spelled in the whole tree, under ".", and in each role.
	words map[spelling]bool
}

type spelling struct{ scope, word string }

func (s *Selection) readUsage() (usage, error) {
	u := usage{s.files, map[spelling]bool{}}
	for name := range s.carried {
		if info, err := fs.Lstat(s.files, name); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			continue // A link to what stays behind is refused later.
		}
		data, err := readHead(s.files, name, maxSearched)
		if err != nil {
			return u, err
		}
		role := u.roleOf(name)
		for _, word := range pathsIn(name, data) {
			for _, scope := range []string{".", role} {
				u.words[spelling{scope, path.Clean("/" + word)[1:]}] = true
				u.words[spelling{scope, path.Base(word)}] = true
			}
		}
	}
	return u, nil
}

// roleOf returns the directory of the role that a file is in, or ".".
func (u usage) roleOf(name string) string {
	dir := path.Dir(name)
	for dir != "." && !exists(u.files, path.Join(dir, "tasks")) {
		dir = path.Dir(dir)
	}
	return dir
}

// names reports whether a file's name is spelled in its role, or anywhere if it is in none.
func (u usage) names(name string) bool {
	return u.words[spelling{u.roleOf(name), path.Base(name)}]
}

// loads reports whether a file, or one in a directory, is read along with its neighbours: by
// Ansible, or as a manifest in a directory that is named.
func (u usage) loads(root string) (loaded bool) {
	_ = fs.WalkDir(u.files, root, func(name string, entry fs.DirEntry, err error) error {
		loaded = err == nil && !entry.IsDir() && (autoLoaded.MatchString(name) || u.namesDirOfManifest(name))
		if loaded {
			return fs.SkipAll
		}
		return nil
	})
	return loaded
}

func (u usage) namesDirOfManifest(name string) bool {
	if !slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(name)) {
		return false
	}
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if u.words[spelling{".", dir}] && u.roleOf(name) == "." {
			return true
		}
	}
	return false
}
