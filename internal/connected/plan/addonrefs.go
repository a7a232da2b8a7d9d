package plan

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/addons"
	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/manifests"
)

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

// checkAddonRefs makes a gap of each loose end that the plan and the policy do not account for.
func (p *planner) checkAddonRefs(policy manifests.Policy) {
	for _, end := range p.addonRefs {
		same := func(need manifests.Need) bool { return need.Ref == end.Ref || sameImage(need.Ref, end.Ref) }
		excludes := func(e manifests.Exclusion) bool { return e.Matches(end) }
		if slices.ContainsFunc(p.plan.Artifacts, same) || policy.IsExternal(end) ||
			slices.ContainsFunc(policy.Exclude, excludes) {
			continue
		}
		p.plan.Gaps.Add(unplannedRefGap(end))
	}
}

func unplannedRefGap(end manifests.Need) gap.Gap {
	const what = "%s names the %s %s, which is not planned"
	const fix = "list it under the addon's %s, or under its ignore if it is not fetched from outside"
	if end.Kind == manifests.KindImage {
		return gap.Gap{
			ID:   "addon-image:" + end.Ref,
			What: fmt.Sprintf(what, end.Why, "image", end.Ref),
			Fix:  fmt.Sprintf(fix, "images"),
		}
	}
	address, _, _ := strings.Cut(secret.WithoutCredentials(end.Ref), "?")
	return gap.Gap{
		ID:   "addon-url:" + secret.Redact(address),
		What: fmt.Sprintf(what, end.Why, "URL", secret.Redact(end.Ref)),
		Fix:  fmt.Sprintf(fix, "files"),
	}
}

// imageValueGaps has a gap for each of the spec's values that changes an image which no manifest names.
func imageValueGaps(a *addons.Addon, values manifests.Vars) (gaps gap.List) {
	root, err := parseValues(values)
	if err != nil {
		return nil // Merging the values reports it.
	}
	for _, name := range a.ImageValues {
		if !setsValue(root, strings.Split(name, ".")) {
			continue
		}
		gaps.Add(gap.Gap{
			ID: "addon-values:" + a.Name + ":" + name,
			What: fmt.Sprintf("the values of addon %s set %s, so it may run another image than %s, which is planned",
				a.Name, name, strings.Join(a.Images, ", ")),
			Fix: "remove that value; or add the image that it runs under extra.images, and accept this gap",
		})
	}
	return gaps
}

func setsValue(node *yaml.Node, keys []string) bool {
	if len(keys) == 0 {
		return true
	}
	var children map[string]yaml.Node
	if node.Decode(&children) != nil {
		return false
	}
	child, ok := children[keys[0]]
	return ok && setsValue(&child, keys[1:])
}
