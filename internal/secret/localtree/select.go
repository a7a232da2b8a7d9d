// Package localtree decides what travels of a directory on the builder's disk.
//
// People work inside their trees, so those collect inventories, keys and earlier bundles. [Select]
// takes only what a deployment uses, leaves out what git ignores and what is a secret as a whole,
// and searches the rest. What it cannot settle becomes a gap.
package localtree

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"

	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/text"
)

// maxSearched is how much of one file is searched.
const maxSearched = 64 << 20

// Rules say what a deployment uses of one kind of tree.
type Rules struct {
	// Uses accepts the files and directories that a deployment may use.
	Uses fileio.TarFilter
	// OnDemand accepts the other top-level names whose content travels where a used file refers to it. It may be nil.
	OnDemand func(top string) bool
	// Needs accepts the files that are surely used, whether or not another file names them. It may be nil.
	Needs func(name string) bool
	// Elsewhere accepts the names that travel in another way, and are passed over in silence. It may be nil.
	Elsewhere func(name string) bool
	// Scripted is set where scripts may read any file, so that a private key is never just left out.
	Scripted bool
	// MaxFileSize, unless it is 0, is the size past which a used file is refused.
	MaxFileSize int64
	// Own are the spec, its lock, its cache and its inventories.
	Own Own
}

// Selection is what travels of a tree, and what does not.
type Selection struct {
	files  fs.FS
	rules  Rules
	ignore *ignorer

	// carried has the files and links that travel, each with the secrets in it.
	carried map[string][]secret.Finding
	// ignoredInUse are carried, though git ignores them.
	ignoredInUse []string
	// doubtful stay behind, unless a deployment turns out to use them.
	doubtful []omission
	leftOut  []omission
	unused   []string
	visited  map[string]bool
}

// An omission is a file or directory that stays behind.
type omission struct {
	name string
	// kind is empty for what git ignores.
	kind secret.Kind
}

// ownFile is what spraycan itself reads or writes.
const ownFile secret.Kind = "own"

var (
	// litter is left by tools, and is not worth a word.
	litter = regexp.MustCompile(`^(\.git|__pycache__|\.DS_Store|\._.*|.*\.retry|\.terraform)$`)
	// showsExamples matches manuals, and Ansible's modules, which have theirs inside.
	showsExamples = regexp.MustCompile(`\.(md|rst)$|(^|/)(plugins|library|\w+_plugins)/.*\.py$`)
)

// Select goes through a tree. Dir is where it lies on disk, or "" if it is no directory of the user's.
func Select(files fs.FS, dir string, rules Rules) (*Selection, error) {
	s := &Selection{files: files, rules: rules, ignore: newIgnorer(files, dir)}
	s.carried = map[string][]secret.Finding{}
	s.visited = map[string]bool{}
	if err := s.walk(".", rules.Uses, true); err != nil {
		return nil, err
	}
	if err := s.settleDoubts(); err != nil {
		return nil, err
	}
	s.nameUnusedSecrets()
	return s, nil
}

func everything(fs.FS, string, fs.DirEntry) bool { return true }

// walk takes what uses accepts below root, and then what that refers to.
func (s *Selection) walk(root string, uses fileio.TarFilter, heedIgnore bool) error {
	var wanted []string
	err := fs.WalkDir(s.files, root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		if !s.admit(name, entry, uses, heedIgnore) {
			return skip(entry)
		}
		if entry.IsDir() {
			return nil
		}
		referred, err := s.take(name, entry)
		wanted = append(wanted, referred...)
		return err
	})
	for _, name := range wanted {
		if err == nil && !s.visited[name] {
			s.visited[name] = true
			err = s.walk(name, everything, true)
		}
	}
	return err
}

func skip(entry fs.DirEntry) error {
	if entry.IsDir() {
		return fs.SkipDir
	}
	return nil
}

// admit judges an entry without reading it.
func (s *Selection) admit(name string, entry fs.DirEntry, uses fileio.TarFilter, heedIgnore bool) bool {
	switch {
	case litter.MatchString(entry.Name()) || entry.IsDir() && exists(s.files, path.Join(name, "pyvenv.cfg")):
	case s.rules.Elsewhere != nil && s.rules.Elsewhere(name):
	case s.rules.Own.has(entry) || isOutput(s.files, name, entry):
		s.leftOut = append(s.leftOut, omission{name, ownFile})
	case !uses(s.files, name, entry):
		s.unused = append(s.unused, name)
	case heedIgnore && s.ignore.ignores(name, entry.IsDir()):
		s.doubtful = append(s.doubtful, omission{name: name})
	default:
		return true
	}
	return false
}

// take searches a file, and returns what it refers to beyond the used part of the tree.
func (s *Selection) take(name string, entry fs.DirEntry) ([]string, error) {
	if entry.Type()&fs.ModeSymlink != 0 {
		s.carried[name] = nil
		target, err := fs.ReadLink(s.files, name)
		return s.onDemand([]string{path.Join(path.Dir(name), target)}), err
	}
	if !entry.Type().IsRegular() {
		return nil, nil
	}
	info, err := entry.Info()
	if err != nil {
		return nil, err
	}
	if limit := s.rules.MaxFileSize; limit > 0 && info.Size() > limit {
		return nil, fmt.Errorf("%s: larger than the limit of %s; move it away, or list its URL under files",
			name, text.Size(limit))
	}
	data, err := readHead(s.files, name, maxSearched)
	if err != nil {
		return nil, err
	}
	if kind := s.fileKind(name, data); kind != "" {
		s.doubtful = append(s.doubtful, omission{name, kind})
		return nil, nil
	}
	s.carried[name] = s.search(name, data)
	if s.rules.OnDemand == nil {
		return nil, nil
	}
	return s.onDemand(pathsIn(name, data)), nil
}

// fileKind is [secret.FileKind], but also knows the vault passwords that the command was given.
func (s *Selection) fileKind(name string, data []byte) secret.Kind {
	if s.rules.Own.isPassword(data) {
		return secret.VaultPassword
	}
	return secret.FileKind(name, data)
}

func (s *Selection) search(name string, data []byte) []secret.Finding {
	if s.rules.Own.isPassword(data) {
		return []secret.Finding{{Kind: secret.VaultPassword}}
	}
	if s.rules.Scripted || !showsExamples.MatchString(name) {
		return secret.InFile(name, data)
	}
	if kind := secret.KeyKind(data); kind != "" {
		return []secret.Finding{{Kind: kind}}
	}
	return nil
}

// settleDoubts carries, each behind a gap, the secret and ignored files that a deployment uses.
func (s *Selection) settleDoubts() error {
	for len(s.doubtful) > 0 {
		usage, err := s.readUsage()
		if err != nil {
			return err
		}
		doubtful := s.doubtful
		s.doubtful = nil
		for _, o := range doubtful {
			switch {
			case !s.isUsed(o, usage):
				s.leftOut = append(s.leftOut, o)
			case o.kind != "":
				s.carried[o.name] = []secret.Finding{{Kind: o.kind}}
			default:
				s.ignoredInUse = append(s.ignoredInUse, o.name)
				err = cmp.Or(err, s.walk(o.name, everything, false))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Selection) isUsed(o omission, usage usage) bool {
	if s.rules.Needs != nil && s.rules.Needs(o.name) {
		return true
	}
	switch o.kind {
	case secret.VaultPassword, secret.TerraformState: // A site has its own.
		return false
	case secret.SigningKey: // `spraycan keygen` writes it beside the spec.
		return s.rules.Scripted && path.Dir(o.name) != "."
	case secret.PrivateKey:
		return s.rules.Scripted || usage.names(o.name)
	case secret.Inventory:
		return !s.rules.Scripted && (usage.names(o.name) || usage.loads(o.name))
	}
	return usage.names(o.name) || usage.loads(o.name)
}

// nameUnusedSecrets looks briefly through what no deployment uses, so that the log can name the secrets there.
func (s *Selection) nameUnusedSecrets() {
	const maxEntries = 5000
	seen := 0
	for _, root := range slices.Clone(s.unused) {
		// What cannot be read stays behind all the same.
		_ = fs.WalkDir(s.files, root, func(name string, entry fs.DirEntry, err error) error {
			seen++
			_, isCarried := s.carried[name]
			switch {
			case err != nil || seen > maxEntries:
				return fs.SkipAll
			case litter.MatchString(entry.Name()) || s.rules.Own.has(entry):
				return skip(entry)
			case s.ignore.ignores(name, entry.IsDir()):
				s.leftOut = append(s.leftOut, omission{name: name})
				return skip(entry)
			case entry.Type().IsRegular() && !isCarried:
				if kind := KindOf(s.files, name); kind != "" && kind != secret.Inventory {
					s.leftOut = append(s.leftOut, omission{name, kind})
				}
			}
			return nil
		})
	}
}

func readHead(files fs.FS, name string, limit int64) ([]byte, error) {
	file, err := files.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit))
}

func exists(files fs.FS, name string) bool {
	_, err := fs.Stat(files, name)
	return err == nil
}
