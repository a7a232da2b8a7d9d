package localtree

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
)

// Subject names a tree in the IDs of its gaps, such as "kubespray" or "addon/shop".
type Subject string

func (s Subject) file(name string) secret.Source {
	id := string(s) + "/" + name
	const fix = "take it out, and supply it inside the gap: from the inventory, or as a Secret"
	return secret.Source{ID: id, Name: id, Fix: fix}
}

// Gaps returns the secrets in what would travel, and the ignored files that a deployment may use.
func (s *Selection) Gaps(subject Subject) (gap.List, error) {
	var gaps gap.List
	var failures []error
	for _, name := range s.names() {
		found, err := subject.file(name).Gaps(s.carried[name])
		gaps.Add(found...)
		failures = append(failures, err)
	}
	for _, name := range s.ignoredInUse {
		id := string(subject) + "/" + name
		gaps.Add(gap.Gap{
			ID:   "ignored:" + id,
			What: fmt.Sprintf("git ignores %s, but a deployment may use it", text.Printable(id)),
			Fix:  "to carry it, add it to git or waive this gap; to keep it back, move it out of the directory",
		})
	}
	return gaps, errors.Join(failures...)
}

func (s *Selection) names() []string { return slices.Sorted(maps.Keys(s.carried)) }

// Used accepts all that a deployment uses, with any secrets in it.
func (s *Selection) Used() fileio.TarFilter { return only(s.names()) }

// Safe is [Selection.Used] without the files that hold a secret that the spec does not waive.
func (s *Selection) Safe(subject Subject, policy manifests.Policy) fileio.TarFilter {
	return only(slices.DeleteFunc(s.names(), func(name string) bool {
		return !passes(subject.file(name), s.carried[name], policy)
	}))
}

func passes(file secret.Source, found []secret.Finding, policy manifests.Policy) bool {
	gaps, err := file.Gaps(found)
	return err == nil && len(policy.Unwaived(gaps)) == 0
}

// only accepts these files, and the directories above them.
func only(names []string) fileio.TarFilter {
	wanted := map[string]bool{}
	for _, name := range names {
		for ; name != "."; name = path.Dir(name) {
			wanted[name] = true
		}
	}
	return func(_ fs.FS, name string, _ fs.DirEntry) bool { return wanted[name] }
}

// Notes says what stays behind of a tree that the user knows by this name.
func (s *Selection) Notes(tree string) (lines []string) {
	var ignored, own []string
	for _, o := range s.leftOut {
		switch o.kind {
		case "":
			ignored = append(ignored, o.name)
		case ownFile:
			own = append(own, o.name)
		default:
			lines = append(lines, leftOutNote(tree, o))
		}
	}
	list := func(cause string, names []string) {
		if len(names) > 0 {
			lines = append(lines, fmt.Sprintf("%s: left out, as %s: %s", tree, cause, listOf(names)))
		}
	}
	list("git ignores it", ignored)
	list("it is a spec, an inventory, a lock, a cache or a bundle", own)
	list("no deployment uses it", s.unusedByWeight())
	return lines
}

func leftOutNote(tree string, o omission) string {
	name := text.Printable(path.Join(tree, o.name))
	if o.kind == secret.Inventory {
		return name + " belongs to an inventory, and is left out"
	}
	return fmt.Sprintf("%s is %s, and is left out", name, o.kind)
}

// unusedByWeight puts first what a user would miss most: directories near the top, then files.
func (s *Selection) unusedByWeight() []string {
	weights := map[string]int{}
	for _, name := range s.unused {
		info, err := fs.Lstat(s.files, name)
		switch {
		case strings.HasPrefix(name, ".") || strings.Count(name, "/") > 1:
			weights[name] = 2
		case err != nil || !info.IsDir():
			weights[name] = 1
		}
	}
	names := slices.Clone(s.unused)
	slices.SortStableFunc(names, func(a, b string) int { return weights[a] - weights[b] })
	return names
}

func listOf(names []string) string {
	const most = 10
	var shown []string
	for _, name := range names[:min(most, len(names))] {
		shown = append(shown, text.Printable(name))
	}
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), len(names)-most)
	}
	return strings.Join(shown, ", ")
}
