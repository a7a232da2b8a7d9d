package plan

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/spraycan/spraycan/addons"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/internal/versions"
	"github.com/spraycan/spraycan/internal/yamlfile"
	"github.com/spraycan/spraycan/manifests"
)

// planAddons runs once the clusters are planned.
func (p *planner) planAddons(ctx context.Context) error {
	if len(p.Spec.Addons) == 0 {
		return nil
	}
	scratch, err := os.MkdirTemp("", "spraycan-addons-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	var all []*addons.Addon
	var problems []error
	dirs := map[*addons.Addon]string{}
	for i, entry := range p.Spec.Addons {
		dir := filepath.Join(scratch, fmt.Sprint(i))
		a, err := p.loadAddon(entry, dir)
		all, problems, dirs[a] = append(all, a), append(problems, err), dir
	}
	if err = errors.Join(problems...); err == nil {
		all, err = addons.Order(all)
	}
	if err != nil {
		return fault.Usage.Wrap(err)
	}
	for _, a := range all {
		problems = append(problems, fault.Usage.Wrap(p.checkFit(a)))
	}
	if err := errors.Join(problems...); err != nil {
		return err
	}
	for _, a := range all {
		if err := p.planAddon(ctx, a, dirs[a]); err != nil {
			problems = append(problems, fmt.Errorf("addon %s: %w", a.Name, err))
		}
	}
	p.planClients(slices.ContainsFunc(all, func(a *addons.Addon) bool { return len(a.Charts) > 0 }))
	return errors.Join(problems...)
}

// loadAddon copies into dir what may travel of an entry of the spec, and reads it from there.
func (p *planner) loadAddon(entry manifests.Addon, dir string) (*addons.Addon, error) {
	source, err := p.findAddon(entry)
	if err != nil {
		return nil, err
	}
	if err := p.stage(entry.Name, source, dir); err != nil {
		return nil, fmt.Errorf("addon %s: %w", entry.Name, err)
	}
	a, err := addons.Load(os.DirFS(dir), entry.Name, entry.Version)
	if err != nil {
		return nil, err
	}
	values, err := p.values(entry.Values, entry.ValuesFile)
	switch {
	case err != nil:
		return nil, fmt.Errorf("addon %s: %w", a.Name, err)
	case values != "" && len(a.Charts) == 0:
		return nil, fmt.Errorf("addon %s has no chart, so the spec's values would do nothing; remove them", a.Name)
	}
	if err := p.findSecretsInValues(a.Name, entry, values); err != nil {
		return nil, fmt.Errorf("addon %s: %w", a.Name, err)
	}
	p.plan.Gaps.Add(imageValueGaps(a, values)...)
	for i := range a.Charts {
		if a.Charts[i].Values, err = mergeValues(a.Charts[i].Values, values); err != nil {
			return nil, fmt.Errorf("addon %s: values: %w", a.Name, err)
		}
	}
	return a, nil
}

func (p *planner) findAddon(entry manifests.Addon) (fs.FS, error) {
	if entry.IsDir() {
		dir := p.Spec.Path(entry.Name)
		if _, err := os.Stat(filepath.Join(dir, addons.File)); err != nil {
			return nil, fmt.Errorf("addon %s: %w; an addon is a directory with an %s", entry.Name, err, addons.File)
		}
		return os.DirFS(dir), nil
	}
	known, _ := fs.Glob(addons.Catalog(), "*") // the pattern is valid
	if !slices.Contains(known, entry.Name) {
		return nil, fmt.Errorf("addon %q is not in the catalog (%s)%s", entry.Name, strings.Join(known, ", "),
			cmp.Or(text.DidYouMean(entry.Name, known), "; write a directory as ./"+entry.Name))
	}
	return fs.Sub(addons.Catalog(), entry.Name)
}

// checkFit refuses an addon that cannot work on one of the plan's clusters.
func (p *planner) checkFit(a *addons.Addon) error {
	var problems []error
	retired := ""
	if a.Retired != "" {
		retired = " (" + a.Retired + ")"
		p.warnf("addon %s is retired: %s", a.Name, a.Retired)
	}
	// The range is that of the addon's own version. A retired project has no other that would do better.
	if a.Version != a.DefaultVersion && a.Retired == "" && a.Kubernetes != "" {
		p.noteUnknownRange(a)
		a.Kubernetes = ""
	}
	for _, version := range p.plan.KubeVersions {
		if version != "" && !a.Kubernetes.Allows(version) {
			problems = append(problems, fmt.Errorf("addon %s is for Kubernetes %s, and kube_version is %s%s; change that, or drop the addon", a.Name, a.Kubernetes, version, retired))
		}
	}
	for _, image := range a.Unpublished {
		need := manifests.Need{Kind: manifests.KindImage, Ref: image}
		if !slices.ContainsFunc(p.Spec.Exclude, func(e manifests.Exclusion) bool { return e.Matches(need) }) {
			problems = append(problems, fmt.Errorf("addon %s runs the image %s, which no registry publishes; build it, load it on the nodes, "+
				"and say so with `exclude: [{ref: %[2]q, reason: loaded on the nodes}]`", a.Name, image))
		}
	}
	for _, assertion := range a.Assert {
		for _, cluster := range p.clusters {
			if err := assertOn(cluster, assertion); err != nil {
				problems = append(problems, fmt.Errorf("addon %s: %w", a.Name, err))
				break
			}
		}
	}
	return errors.Join(problems...)
}

// noteUnknownRange adds a gap for each version of Kubernetes for which the range of an addon's default
// version does not vouch. It does for a patch release, and for an older one where nothing is too new.
func (p *planner) noteUnknownRange(a *addons.Addon) {
	distance, known := versions.Distance(a.DefaultVersion, a.Version)
	vouches := known && (distance == 0 || distance < 0 && !a.Kubernetes.HasUpperBound())
	for _, version := range p.plan.KubeVersions {
		if version == "" || vouches && a.Kubernetes.Allows(version) {
			continue
		}
		series := strings.TrimPrefix(semver.MajorMinor("v"+version), "v")
		p.plan.Gaps.Add(gap.Gap{
			ID: fmt.Sprintf("addon-kubernetes:%s@%s:%s", a.Name, a.Version, series),
			What: fmt.Sprintf("addon %s %s is not known to work on Kubernetes %s; only its version %s is known, for %s",
				a.Name, a.Version, series, a.DefaultVersion, a.Kubernetes),
			Fix: "use the default version, or check with the addon's project that this one supports that Kubernetes",
		})
	}
}

// assertOn tries a condition on the first control plane host, whose variables stand for the cluster's.
func assertOn(cluster *kubespray.Cluster, assertion addons.Assertion) error {
	holds, err := cluster.Targets(cluster.FirstControlPlane())[0].Holds(assertion.That)
	if err != nil {
		return fmt.Errorf("assert `%s`: %w", assertion.That, err)
	}
	if !holds {
		return fmt.Errorf("`%s` does not hold: %s", assertion.That, cmp.Or(assertion.Otherwise, "change the inventory, or drop the addon"))
	}
	return nil
}

func (p *planner) planAddon(ctx context.Context, a *addons.Addon, dir string) error {
	c := contents{origin: manifests.OriginAddon, why: "addon " + a.Name, files: a.Files, packages: a.Packages}
	c.ignore, c.replaced, c.images = a.Ignore, slices.Sorted(maps.Keys(a.Replace)), slices.Concat(a.Images, a.Unpublished)
	for _, image := range c.replaced {
		c.images = append(c.images, a.Replace[image])
	}
	for _, chart := range a.Charts {
		c.charts = append(c.charts, kubespray.Release{Chart: chart.Chart, Release: chart.Release, Namespace: chart.Namespace})
	}
	if len(a.Packages) > 0 && !slices.ContainsFunc(p.Spec.Nodes, func(n manifests.Node) bool { return n.OS != "" }) {
		p.plan.Gaps.Add(gap.Gap{
			ID: "addon-packages:" + a.Name,
			What: fmt.Sprintf("addon %s needs %s on the nodes, which is not carried: no entry of nodes has an os",
				a.Name, strings.Join(a.Packages, ", ")),
			Fix: "give the spec's nodes an os, such as `nodes: [{os: ubuntu-24.04}]`",
		})
		a.Packages = nil
	}
	if err := os.MkdirAll(filepath.Join(dir, filepath.Dir(addons.SettledFile)), 0o755); err != nil {
		return err
	}
	if err := errors.Join(p.renderKustomizations(ctx, a, dir, &c), prepareScripts(a, dir), p.collectAddonRefs(a, os.DirFS(dir))); err != nil {
		return err
	}
	if err := addManifests(&c, slices.Concat(a.Manifests, a.Examples), dir); err != nil {
		return fault.Usage.Wrap(err)
	}
	p.include(c)
	settled, _ := json.Marshal(a) // strings always encode
	if err := os.WriteFile(filepath.Join(dir, addons.SettledFile), settled, 0o644); err != nil {
		return err
	}
	return p.carry(a.Name, a.Version, os.DirFS(dir))
}

func addManifests(c *contents, entries []manifests.File, dir string) error {
	var problems []error
	for _, entry := range entries {
		if strings.Contains(entry.URL, "://") {
			c.files, c.manifests = append(c.files, entry), append(c.manifests, kubespray.Manifest{URL: entry.URL})
			continue
		}
		data, err := os.ReadFile(filepath.Join(dir, entry.URL))
		if err = cmp.Or(err, yamlfile.Size(data)); err == nil {
			_, err = addons.SplitManifest(data)
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", entry.URL, err))
		}
		c.manifests = append(c.manifests, kubespray.Manifest{Text: string(data), Name: entry.URL})
	}
	return errors.Join(problems...)
}
