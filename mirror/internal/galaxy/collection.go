package galaxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
	"github.com/spraycan/spraycan/mirror/internal/gaps"
)

// candidate is one version of a collection.
type candidate struct {
	name, version string
	// server is nil for one from a file or repository, which is in the cache as artifact already.
	server      *server
	artifact    manifests.Artifact
	release     release
	constraints []constraint // nil until they are looked up
}

// upstreamCatalog answers the solver from servers, files and repositories, asking each thing once.
type upstreamCatalog struct {
	*session
	ctx    context.Context
	listed map[[2]string][]*candidate // by collection and server
	opened map[source][]*candidate
}

func (s *session) lockCollections(ctx context.Context, wanted []requirement) ([]manifests.Artifact, error) {
	c := &upstreamCatalog{session: s, ctx: ctx, listed: map[[2]string][]*candidate{}, opened: map[source][]*candidate{}}
	var roots []constraint
	var problems []error
	for _, r := range wanted {
		constraints, err := c.constraintsOf(r, nil)
		roots = append(roots, constraints...)
		if err != nil {
			problems = append(problems, fmt.Errorf("collection %s (%s): %w", r, r.why, err))
		}
	}
	solution, err := solve(c, roots)
	if err := errors.Join(append(problems, err)...); err != nil {
		return nil, err
	}
	slices.SortFunc(solution, func(a, b choice) int { return cmp.Compare(a.name, b.name) })
	artifacts := make([]manifests.Artifact, len(solution))
	return artifacts, fetch.Each(ctx, solution, func(i int, chosen choice) (err error) {
		artifacts[i], err = c.download(chosen.candidate)
		if err != nil {
			return fmt.Errorf("collection %s %s (%s): %w", chosen.name, chosen.version, chosen.why, err)
		}
		artifacts[i].Why = chosen.why
		return nil
	})
}

func (c *upstreamCatalog) download(chosen *candidate) (artifact manifests.Artifact, err error) {
	if chosen.server == nil {
		return chosen.artifact, nil
	}
	location := chosen.release.DownloadURL // and not the signed URL that it redirects to
	artifact = recipe{Type: typeCollection, From: fromURL}.artifact(location, chosen.name, chosen.version)
	if sum := chosen.release.Artifact.SHA256; sum != "" {
		artifact.Checksum = "sha256:" + strings.ToLower(sum)
	}
	withServer := session{c.requirements, c.disk, c.client, slices.Concat([]*server{chosen.server}, c.servers)}
	artifact.Blob, err = withServer.archive(c.ctx, source{from: fromURL, location: location}, artifact.Checksum)
	return artifact, err
}

// constraintsOf returns several constraints for a repository or directory of several collections.
func (c *upstreamCatalog) constraintsOf(r requirement, by *candidate) ([]constraint, error) {
	allowed, err := parseRange(r.version)
	if err != nil {
		return nil, err
	}
	d := constraint{name: r.name, written: r.version, allowed: allowed, server: r.server, by: by, why: r.why}
	if r.from == fromGalaxy {
		return []constraint{d}, nil
	}
	if c.opened[r.source] == nil {
		c.opened[r.source], err = c.open(r.source)
		if err != nil {
			return nil, err
		}
	}
	var constraints []constraint
	for _, only := range c.opened[r.source] {
		d.name = only.name
		d.only = only
		d.written = r.String()
		constraints = append(constraints, d)
	}
	return constraints, nil
}

// open brings the collections of a file, directory or repository into the cache.
func (c *upstreamCatalog) open(from source) (found []*candidate, err error) {
	add := func(blob manifests.Blob, info collectionInfo, subdir string) error {
		versionIsValid := info.Version == anyVersion || semver.IsValid("v"+info.Version)
		if !collectionName.MatchString(info.fullName()) || !versionIsValid {
			return fmt.Errorf("it calls itself %q, version %q, which is not `namespace.name` with a semantic version",
				info.fullName(), info.Version)
		}
		if !info.Manifest.IsZero() {
			c.client.Gaps.Add(gaps.CollectionManifest.About(info.fullName()))
		}
		only := &candidate{name: info.fullName(), version: info.Version}
		how := recipe{Type: typeCollection, From: from.from, Dir: subdir, Screened: c.isLocalGit(from)}
		only.artifact = how.artifact(from.location, only.name, only.version)
		only.artifact.Blob = blob
		only.release.Metadata.Dependencies = info.Dependencies
		found = append(found, only)
		return nil
	}
	if from.isArchive() {
		blob, info, err := c.openArchive(from)
		if err == nil {
			err = add(blob, info, "")
		}
		return found, err
	}
	commit, err := c.inTree(c.ctx, from, "", func(dir string) error {
		subdirs, err := findCollections(dir, from.subdir)
		for _, subdir := range subdirs {
			blob, info, buildErr := buildCollection(c.client.Cache, dir, subdir)
			err = errors.Join(err, cmp.Or(buildErr, add(blob, info, subdir)))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, only := range found {
		only.artifact.Commit = commit
	}
	return found, nil
}

func (c *upstreamCatalog) openArchive(from source) (blob manifests.Blob, info collectionInfo, err error) {
	blob, err = c.archive(c.ctx, from, "")
	if err == nil {
		err = c.unpacked(blob, func(dir string) error {
			info, err = readManifest(dir)
			return err
		})
	}
	return blob, info, err
}

func (c *upstreamCatalog) versions(name, from string) ([]*candidate, error) {
	key := [2]string{name, from}
	if candidates, ok := c.listed[key]; ok {
		return candidates, nil
	}
	servers := c.servers
	if from != "" {
		servers = []*server{c.serverFor(from)}
	}
	var candidates []*candidate
	for _, server := range servers {
		versions, err := server.collectionVersions(c.ctx, name)
		if err != nil {
			return nil, fmt.Errorf("collection %s: %w", name, err)
		}
		for _, version := range versions {
			if semver.IsValid("v" + version) {
				candidates = append(candidates, &candidate{name: name, version: version, server: server})
			}
		}
	}
	// Of two servers with the same version, the earlier is used.
	slices.SortStableFunc(candidates, func(a, b *candidate) int { return compareVersions(b.version, a.version) })
	c.listed[key] = slices.CompactFunc(candidates, func(a, b *candidate) bool { return a.version == b.version })
	return c.listed[key], nil
}

func (c *upstreamCatalog) dependencies(of *candidate) (constraints []constraint, err error) {
	if of.constraints != nil {
		return of.constraints, nil
	}
	if of.server != nil {
		of.release, err = of.server.collectionRelease(c.ctx, of.name, of.version)
		if err != nil {
			return nil, fmt.Errorf("collection %s %s: %w", of.name, of.version, err)
		}
	}
	constraints = []constraint{}
	stated := of.release.Metadata.Dependencies
	for _, name := range slices.Sorted(maps.Keys(stated)) {
		r, err := parseCollection(entry{Name: name, Version: stated[name]}, nil)
		if err != nil {
			cause := secret.WithoutCredentials(err.Error())
			return nil, fmt.Errorf("a dependency of collection %s %s: %s", of.name, of.version, cause)
		}
		more, err := c.constraintsOf(r, of)
		if err != nil {
			return nil, fmt.Errorf("%s (a dependency of collection %s %s): %w", r, of.name, of.version, err)
		}
		constraints = append(constraints, more...)
	}
	of.constraints = constraints
	return constraints, nil
}
