package plan

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/spraycan/spraycan/addons"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/manifests"
)

// home is the directory that the paths of a spec or an addon are relative to.
type home string

func (h home) path(written string) string {
	if filepath.IsAbs(written) {
		return written
	}
	return filepath.Join(string(h), written)
}

// openImages returns entries with each archive replaced by the names of its images.
func (p *planner) openImages(ctx context.Context, dir home, entries []manifests.Image) ([]manifests.Image, error) {
	var named []manifests.Image
	var problems []error
	for _, entry := range entries {
		if entry.Archive == "" {
			named = append(named, entry)
			problems = append(problems, checkNoLayout(dir, entry.Name))
			continue
		}
		names, err := p.Mirror.AddArchive(ctx, dir.path(entry.Archive), entry.Name)
		problems = append(problems, err)
		for _, name := range names {
			named = append(named, manifests.Image{Name: name})
		}
	}
	return named, errors.Join(problems...)
}

// checkNoLayout refuses an image's name that is meant as the path of an OCI directory.
func checkNoLayout(dir home, name string) error {
	if _, err := os.Stat(filepath.Join(dir.path(name), "oci-layout")); err == nil {
		return fault.Usage.Errorf("%s is a directory with an image; write it as {archive: %[1]q}, "+
			"or give a tag if the image of a registry is meant", name)
	}
	return nil
}

func imageNames(images []manifests.Image) (names []string) {
	for _, image := range images {
		names = append(names, image.Name)
	}
	return names
}

// openFiles returns entries in which each file from the builder's disk has its ref as its URL.
func (p *planner) openFiles(dir home, entries []manifests.File) ([]manifests.File, error) {
	entries = slices.Clone(entries)
	var problems []error
	for i, entry := range entries {
		if entry.Path != "" {
			ref, err := p.Mirror.AddFile(dir.path(entry.Path), entry.URL)
			entries[i].URL = ref
			problems = append(problems, err)
		}
	}
	return entries, errors.Join(problems...)
}

// openChart returns a chart with its name and version, which one from the builder's disk has in itself.
func (p *planner) openChart(dir home, entry manifests.Chart) (manifests.Chart, error) {
	if entry.Path == "" {
		return entry, nil
	}
	return p.Mirror.AddChart(dir.path(entry.Path), entry)
}

// openInAddon gives names to what an addon takes from the builder's disk, as the site knows it only by those.
func (p *planner) openInAddon(ctx context.Context, dir home, a *addons.Addon) error {
	images, imagesErr := p.openImages(ctx, dir, a.Images)
	files, filesErr := p.openFiles(dir, a.Files)
	a.Images = images
	a.Files = files
	for _, file := range files {
		if file.Path != "" {
			a.LocalFiles = append(a.LocalFiles, file.URL)
		}
	}
	problems := []error{imagesErr, filesErr}
	for i := range a.Charts {
		chart, err := p.openChart(dir, a.Charts[i].Chart)
		a.Charts[i].Chart = chart
		problems = append(problems, err)
	}
	if err := errors.Join(problems...); err != nil {
		return err
	}
	return errors.Join(a.NameReleases(), p.planAddonPackages(ctx, dir, a))
}

// checkLocal marks the needs that the builder's disk answers, and has the mirror look inside them.
func (p *planner) checkLocal(ctx context.Context) error {
	needs := p.plan.Wants.Downloads
	for i := range needs {
		needs[i].Local = p.Mirror.IsLocal(needs[i])
	}
	problems := []error{p.Mirror.CheckLocal(ctx, needs)}
	for _, omission := range p.plan.LeftOut {
		if p.Mirror.IsLocal(omission.Need) && !p.excludes(omission.Need) && p.Spec.IsExternal(omission.Need) {
			problems = append(problems, fault.Usage.Errorf("%s is from this machine, but external covers its name, "+
				"so no node would ask the site for it; give it another name, or list it under exclude", omission.Ref))
		}
	}
	return errors.Join(problems...)
}
