package chart

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/secret/localtree"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
)

// dependencyLine is how a chart's Metadata has the repository, name, version and digest of a dependency.
const dependencyLine = "dependency %s %s %s %s\n"

// dependency is an entry of a chart's dependencies, or of its Chart.lock.
type dependency struct {
	Name, Version, Repository string
	// locked is the version that Chart.lock has for it.
	locked string
}

// allows reports whether a version is within the dependency's range, and is the one of Chart.lock if that has one.
func (d dependency) allows(version string) bool {
	parsed, versionErr := semver.NewVersion(version)
	constraint, rangeErr := semver.NewConstraint(cmp.Or(d.locked, d.Version, ">=0.0.0-0"))
	return versionErr == nil && rangeErr == nil && constraint.Check(parsed)
}

func (d dependency) repo() string { return strings.TrimRight(d.Repository, "/") }

func (d dependency) isRemote() bool {
	return strings.Contains(d.Repository, "://") && !strings.HasPrefix(d.Repository, "file://")
}

// readDependencies returns those of Chart.yaml, or of the file that charts had for them before Helm 3.
func readDependencies(dir string) ([]dependency, error) {
	read := func(names ...string) ([]dependency, error) {
		for _, name := range names {
			var file struct{ Dependencies []dependency }
			data, err := text.ReadFile(filepath.Join(dir, name), maxMetadataSize)
			if errors.Is(err, fs.ErrNotExist) {
				continue
			}
			if err := cmp.Or(err, parseYAML(data, &file)); err != nil {
				return nil, fmt.Errorf("its %s: %w", name, err)
			}
			return file.Dependencies, nil
		}
		return nil, nil
	}
	wanted, wantedErr := read("requirements.yaml", descriptionFile)
	locked, lockedErr := read("Chart.lock", "requirements.lock")
	for i, d := range wanted {
		for _, pin := range locked {
			if pin.Name == d.Name && pin.repo() == d.repo() && d.isRemote() && d.allows(pin.Version) {
				wanted[i].locked = pin.Version
			}
		}
	}
	return wanted, errors.Join(wantedErr, lockedErr)
}

// parent is a chart's directory, whose files lie below top in the archive.
type parent struct {
	*Local
	files   chartFiles
	top     string
	subject localtree.Subject
}

// vendored returns the charts under charts/. Git often ignores them, and helm uses them all the same.
func (c parent) vendored() ([]*Local, error) {
	_, err := os.Lstat(filepath.Join(c.Path, subchartsDir))
	if errors.Is(err, fs.ErrNotExist) || c.files.rules.ignores(subchartsDir, true) {
		return nil, nil
	}
	entries, err := c.files.ReadDir(subchartsDir)
	var charts []*Local
	for _, entry := range entries {
		name := entry.Name()
		if name[0] == '_' || name[0] == '.' || !entry.IsDir() && path.Ext(name) != ".tgz" {
			continue
		}
		chart, err := OpenLocal(filepath.Join(c.Path, subchartsDir, name))
		if err != nil {
			return nil, fmt.Errorf("%s/%s: %w", subchartsDir, name, err)
		}
		charts = append(charts, chart)
	}
	return charts, err
}

// addDependencies adds what `helm dependency build` would leave under charts/, and changes nothing on disk.
func (p *Packer) addDependencies(ctx context.Context, c parent) error {
	wanted, wantedErr := readDependencies(c.Path)
	vendored, vendoredErr := c.vendored()
	if err := errors.Join(wantedErr, vendoredErr); err != nil {
		return err
	}
	for _, d := range wanted {
		chart, err := p.find(ctx, c, d, vendored)
		if err == nil && chart.archive != nil && d.isRemote() {
			digest := store.Describe(chart.archive).Digest
			repo := secret.Redact(secret.WithoutCredentials(d.repo()))
			p.dependencies = append(p.dependencies, fmt.Sprintf(dependencyLine, repo, d.Name, chart.Version, digest))
		}
		if err == nil {
			err = p.addSubchart(ctx, c, chart)
		}
		if err != nil {
			return fmt.Errorf("its dependency %s: %w", d.Name, err)
		}
	}
	for _, chart := range vendored {
		if slices.ContainsFunc(wanted, func(d dependency) bool { return d.Name == chart.Name }) {
			continue
		}
		if err := p.addSubchart(ctx, c, chart); err != nil {
			return fmt.Errorf("its subchart %s: %w", chart.Name, err)
		}
	}
	return nil
}

func (p *Packer) addSubchart(ctx context.Context, c parent, chart *Local) error {
	top := path.Join(c.top, subchartsDir, chart.Name+"-"+chart.Version)
	subject := c.subject + localtree.Subject("/"+subchartsDir+"/"+chart.Name)
	if chart.archive == nil {
		return p.addDirectory(ctx, chart, top, subject)
	}
	if chart.Path != "" {
		if err := p.Screen.WholeFile(c.subject, subchartsDir+"/"+chart.Name, chart.archive); err != nil {
			return err
		}
	}
	return p.add(top+".tgz", chart.archive)
}

// find returns a dependency from its own directory, else from charts/, else from its repository.
func (p *Packer) find(ctx context.Context, c parent, d dependency, vendored []*Local) (*Local, error) {
	dir, isDir := strings.CutPrefix(d.Repository, "file://")
	if isDir && !filepath.IsAbs(dir) {
		dir = filepath.Join(c.Path, dir)
	}
	if _, err := os.Stat(dir); isDir && err == nil {
		chart, err := OpenLocal(dir)
		if err == nil && (chart.Name != d.Name || !d.allows(chart.Version)) {
			err = fmt.Errorf("%s is %s %s, and %s asks for %s %s; correct one of them",
				dir, chart.Name, chart.Version, descriptionFile, d.Name, d.Version)
		}
		return chart, err
	}
	for _, chart := range vendored {
		if chart.Name == d.Name && d.allows(chart.Version) {
			return chart, nil
		}
	}
	switch {
	case d.isRemote():
		return p.fetchDependency(ctx, d)
	case isDir:
		return nil, fmt.Errorf("%s does not exist; correct its repository in %s", dir, descriptionFile)
	case d.Repository == "":
		return nil, fmt.Errorf("%s/ has no version %s of it; put it there, or give its repository in %s",
			subchartsDir, d.Version, descriptionFile)
	}
	return nil, fmt.Errorf("only your helm knows the repository %q; write its URL in %s, "+
		"or run `helm dependency build` first", d.Repository, descriptionFile)
}

func (p *Packer) fetchDependency(ctx context.Context, d dependency) (*Local, error) {
	cache := p.client.Cache
	key := fmt.Sprint("dependency ", d)
	version, digest := p.earlierPin(d)
	blob, isCached := cache.Stat(digest)
	if p.Offline != nil && version == "" {
		blob, version = cache.RecallVersion(key)
		isCached = version != ""
	}
	if !isCached && p.Offline != nil {
		return nil, p.Offline
	}
	if !isCached {
		pulled, err := p.pullDependency(ctx, d, version)
		if err != nil {
			return nil, err
		}
		if digest != "" && pulled.Digest != digest {
			return nil, changedUpstream(version, digest, pulled.Digest)
		}
		blob = pulled.Blob
		version = pulled.Version
	}
	archive, err := cache.ReadAll(blob)
	if err != nil {
		return nil, err
	}
	return &Local{Name: d.Name, Version: version, archive: archive}, cache.RememberVersion(key, blob, version)
}

func changedUpstream(version, locked, now string) error {
	return fault.Mismatch.Errorf("its version %s has changed: the lock has %s, upstream now %s; "+
		"if you trust it, run `spraycan refresh`", version, locked, now)
}

// earlierPin returns the version and digest that the lock has for a dependency, if they still do.
func (p *Packer) earlierPin(d dependency) (version, digest string) {
	for line := range strings.Lines(p.Earlier) {
		var repo, name string
		_, err := fmt.Sscanf(line, dependencyLine, &repo, &name, &version, &digest)
		if err == nil && repo == d.repo() && name == d.Name && d.allows(version) {
			return version, digest
		}
	}
	return "", ""
}

// pullDependency pins a version of a dependency, or without one the newest that it allows.
func (p *Packer) pullDependency(ctx context.Context, d dependency, version string) (manifests.Artifact, error) {
	chart, err := manifests.ParseChart(d.repo() + " " + d.Name)
	if err != nil {
		return manifests.Artifact{}, err
	}
	chart.Version = cmp.Or(version, d.locked)
	if _, err := semver.StrictNewVersion(strings.TrimPrefix(d.Version, "v")); err == nil {
		chart.Version = d.Version
	}
	if chart.Version == "" {
		chart.Version, err = p.newestAllowed(ctx, chart, d)
	}
	if err != nil {
		return manifests.Artifact{}, err
	}
	return p.Pin(ctx, manifests.Need{Kind: manifests.KindChart, Ref: chart.Ref()}, manifests.Artifact{})
}

func (p *Packer) newestAllowed(ctx context.Context, chart manifests.Chart, d dependency) (string, error) {
	versions, err := p.versions(ctx, chart)
	if err != nil {
		return "", err
	}
	versions = slices.DeleteFunc(versions, func(version string) bool { return !d.allows(version) })
	if len(versions) == 0 {
		return "", fmt.Errorf("%s has no version of it within %q; correct that in %s",
			chart.Repo, d.Version, descriptionFile)
	}
	byVersion := func(a, b string) int { return semver.MustParse(a).Compare(semver.MustParse(b)) }
	return slices.MaxFunc(versions, byVersion), nil
}

func (p *Puller) versions(ctx context.Context, chart manifests.Chart) (versions []string, err error) {
	if chart.IsOCI() {
		tags, err := p.images.Tags(ctx, chart.Repository())
		for _, tag := range tags {
			versions = append(versions, strings.ReplaceAll(tag, "_", "+"))
		}
		return versions, err
	}
	data, err := p.readIndex(ctx, chart.Repo)
	if err != nil {
		return nil, err
	}
	listings, err := listingsOf(data, chart.Name)
	for _, listed := range listings {
		versions = append(versions, listed.Version)
	}
	return versions, err
}
