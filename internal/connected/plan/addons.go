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

	"github.com/spraycan/spraycan/addons"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/helm"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/internal/yamlfile"
	"github.com/spraycan/spraycan/manifests"
)

// planAddons adds what the spec's addons need, and packs them. The clusters must be planned first.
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
	homes := map[*addons.Addon]home{}
	for i, entry := range p.Spec.Addons {
		dir := filepath.Join(scratch, fmt.Sprint(i))
		a, err := p.loadAddon(entry, dir)
		all = append(all, a)
		dirs[a] = dir
		homes[a] = home(p.Spec.Path(entry.Name))
		problems = append(problems, err)
	}
	if err := errors.Join(problems...); err != nil {
		return fault.Usage.Wrap(err)
	}
	all, err = addons.Order(all)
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
		if err := p.planAddon(ctx, a, homes[a], dirs[a]); err != nil {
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
	if err := p.stage(entry, source, dir); err != nil {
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
		a.Charts[i].Values, err = helm.MergeFiles(a.Charts[i].Values, values)
		if err != nil {
			return nil, fmt.Errorf("addon %s: values: %w", a.Name, err)
		}
	}
	return a, nil
}

// findAddon returns the files of an entry of the spec, from its directory or from the catalog.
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
	if p.Locked {
		return addons.EntryFor(p.Earlier, entry.Name)
	}
	return fs.Sub(addons.Catalog(), entry.Name)
}

// planAddon adds what one addon needs, and packs its directory.
func (p *planner) planAddon(ctx context.Context, a *addons.Addon, origin home, dir string) error {
	if err := p.openInAddon(ctx, origin, a); err != nil {
		return fault.Usage.Wrap(err)
	}
	c := contentsOf(a)
	if err := os.MkdirAll(filepath.Join(dir, filepath.Dir(addons.SettledFile)), 0o755); err != nil {
		return err
	}
	err := errors.Join(
		p.renderKustomizations(ctx, a, dir, &c),
		prepareScripts(a, dir),
		p.collectAddonRefs(a, os.DirFS(dir)),
	)
	if err != nil {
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

// addManifests adds to c the manifests of an addon, which are URLs or files in dir.
func addManifests(c *contents, entries []manifests.File, dir string) error {
	var problems []error
	for _, entry := range entries {
		if strings.Contains(entry.URL, "://") {
			c.files = append(c.files, entry)
			c.manifests = append(c.manifests, kubespray.Manifest{URL: entry.URL})
			continue
		}
		data, err := readManifest(filepath.Join(dir, entry.URL))
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", entry.URL, err))
		}
		c.manifests = append(c.manifests, kubespray.Manifest{Text: string(data), Name: entry.URL})
	}
	return errors.Join(problems...)
}

// readManifest reads a file, and checks that it can be applied.
func readManifest(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if err := yamlfile.Size(data); err != nil {
		return nil, err
	}
	_, err = addons.SplitManifest(data)
	return data, err
}

// contentsOf returns what an addon asks for, but for its manifests and packages.
func contentsOf(a *addons.Addon) contents {
	c := contents{
		origin:   manifests.OriginAddon,
		why:      "addon " + a.Name,
		ignore:   a.Ignore,
		replaced: slices.Sorted(maps.Keys(a.Replace)),
		images:   slices.Concat(imageNames(a.Images), a.Unpublished),
		files:    a.Files,
	}
	for _, image := range c.replaced {
		c.images = append(c.images, a.Replace[image])
	}
	for _, chart := range a.Charts {
		release := kubespray.Release{Chart: chart.Chart, Release: chart.Release, Namespace: chart.Namespace}
		c.charts = append(c.charts, release)
	}
	return c
}
