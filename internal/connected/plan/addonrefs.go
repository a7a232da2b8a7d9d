package plan

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/addons"
	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/manifests"
)

// notRun matches the files of an addon that nothing runs or applies.
var notRun = regexp.MustCompile(`(?i)^(addon\.yaml$|\.)|(^|/)(readme|license|notice|meta/)|\.(md|rst|txt)$`)

// collectAddonRefs notes the images and URLs of an addon's hooks, and of its files that are neither
// manifests nor values: playbooks, scripts, and what those apply.
func (p *planner) collectAddonRefs(a *addons.Addon, dir fs.FS) error {
	note := func(where, content string) {
		for _, need := range kubespray.Spelled(content) {
			if !ignores(a.Ignore, need) {
				need.Why = "addon " + a.Name + ": " + where
				p.addonRefs = append(p.addonRefs, need)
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
	isManifest := func(m manifests.File) bool { return m.URL == name }
	isValues := func(c addons.Chart) bool { return c.ValuesFile == name }
	listed := slices.Concat(a.Manifests, a.Examples)
	if slices.ContainsFunc(listed, isManifest) || slices.ContainsFunc(a.Charts, isValues) {
		return true
	}
	// The directory may itself be a chart, or hold the dependencies of one.
	hasOwnChart := slices.ContainsFunc(a.Charts, func(c addons.Chart) bool { return c.Path != "" })
	if hasOwnChart && name != a.Playbook && isPartOfChart(dir, name) {
		return true
	}
	// A kustomization may well rename the images of the YAML below it.
	isYAML := strings.HasSuffix(name, "ml")
	return len(a.Kustomize) > 0 && isYAML && name != a.Playbook && isBelowKustomization(dir, name)
}

var chartPart = regexp.MustCompile(`^(Chart\.(yaml|lock)|values\.(yaml|schema\.json)|(templates|charts|crds)/.*)$`)

func isPartOfChart(dir fs.FS, name string) bool {
	for top := name; top != "."; {
		top = path.Dir(top)
		_, err := fs.Stat(dir, path.Join(top, "Chart.yaml"))
		if err == nil && chartPart.MatchString(strings.TrimPrefix(name, top+"/")) {
			return true
		}
	}
	return false
}

func isBelowKustomization(dir fs.FS, name string) bool {
	for name != "." {
		name = path.Dir(name)
		if found, _ := fs.Glob(dir, path.Join(name, "[kK]ustomization*")); len(found) > 0 {
			return true
		}
	}
	return false
}

// checkAddonRefs makes a gap of each collected image and URL that neither the plan nor the policy accounts for.
func (p *planner) checkAddonRefs(policy manifests.Policy) {
	for _, named := range p.addonRefs {
		same := func(need manifests.Need) bool { return need.Ref == named.Ref || sameImage(need.Ref, named.Ref) }
		excludes := func(e manifests.Exclusion) bool { return e.Matches(named) }
		if slices.ContainsFunc(p.plan.Artifacts, same) || policy.IsExternal(named) ||
			slices.ContainsFunc(policy.Exclude, excludes) {
			continue
		}
		p.plan.Gaps.Add(unplannedRefGap(named))
	}
}

func unplannedRefGap(named manifests.Need) gap.Gap {
	const what = "%s names the %s %s, which is not planned"
	const fix = "list it under the addon's %s, or under its ignore if it is not fetched from outside"
	if named.Kind == manifests.KindImage {
		return gap.Gap{
			ID:   "addon-image:" + named.Ref,
			What: fmt.Sprintf(what, named.Why, "image", named.Ref),
			Fix:  fmt.Sprintf(fix, "images"),
		}
	}
	address, _, _ := strings.Cut(secret.WithoutCredentials(named.Ref), "?")
	return gap.Gap{
		ID:   "addon-url:" + secret.Redact(address),
		What: fmt.Sprintf(what, named.Why, "URL", secret.Redact(named.Ref)),
		Fix:  fmt.Sprintf(fix, "files"),
	}
}
