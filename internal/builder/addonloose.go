package builder

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/addons"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/ref"
	"github.com/spraycan/spraycan/manifests"
)

var notRun = regexp.MustCompile(`(?i)^(addon\.yaml$|\.)|(^|/)(readme|license|notice|meta/)|\.(md|rst|txt)$`)

// noteLooseEnds notes the images and URLs of an addon's hooks, and of its files that are neither
// manifests nor values: playbooks, scripts, and what those apply.
func (p *Plan) noteLooseEnds(a *addons.Addon, dir fs.FS) error {
	note := func(where, content string) {
		for _, need := range kubespray.Spelled(content) {
			if need.Why = "addon " + a.Name + ": " + where; !ignores(a.Ignore, need) {
				p.looseEnds = append(p.looseEnds, need)
			}
		}
	}
	note("a hook or check", strings.Join(commandsOf(a), "\n"))
	return fs.WalkDir(dir, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || notRun.MatchString(name) || isSearched(a, dir, name) {
			return err
		}
		data, err := fs.ReadFile(dir, name)
		note(name, string(data))
		return err
	})
}

// isSearched reports whether the plan has a file's images by other means.
func isSearched(a *addons.Addon, dir fs.FS, name string) bool {
	if slices.ContainsFunc(slices.Concat(a.Manifests, a.Examples), func(m manifests.File) bool { return m.URL == name }) ||
		slices.ContainsFunc(a.Charts, func(c addons.Chart) bool { return c.ValuesFile == name }) {
		return true
	}
	// A kustomization may well rename the images of the YAML below it.
	for below := name; len(a.Kustomize) > 0 && below != "." && name != a.Playbook && strings.HasSuffix(name, "ml"); {
		below = path.Dir(below)
		if found, _ := fs.Glob(dir, path.Join(below, "[kK]ustomization*")); len(found) > 0 {
			return true
		}
	}
	return false
}

func (p *Plan) warnOfLooseEnds(policy manifests.Policy) {
	for _, end := range p.looseEnds {
		same := func(need manifests.Need) bool { return need.Ref == end.Ref || sameImage(need.Ref, end.Ref) }
		switch {
		case slices.ContainsFunc(p.Artifacts, same) || policy.IsExternal(end):
		case slices.ContainsFunc(policy.Exclude, func(e manifests.Exclusion) bool { return e.Matches(end) }):
		case end.Kind == manifests.KindImage:
			p.warnf("%s names the image %s, which is not planned; list it under the addon's images or ignore", end.Why, end.Ref)
		default:
			p.warnf("%s names the URL %s, which is not planned; list it under the addon's files or ignore", end.Why, ref.Redact(end.Ref))
		}
	}
}
