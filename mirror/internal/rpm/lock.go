// Package rpm resolves packages for nodes that use dnf, and writes the repository that serves them.
// It needs neither dnf nor rpm.
//
// [Lock] reads upstream's metadata and pins a closure. [Index] turns what was pinned into a signed
// repository, without going upstream again.
package rpm

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/distro"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
	"github.com/spraycan/spraycan/mirror/internal/keyring"
)

// Lock pins the wanted packages and all that a node may need to install them. Vendors' keys and
// module documents come as artifacts too, whose bytes are their Metadata.
func Lock(ctx context.Context, client *fetch.Client, request distro.Request) ([]manifests.Artifact, error) {
	artifacts, err := lock(ctx, client, request)
	if err != nil {
		return nil, err
	}
	for i := range artifacts {
		artifacts[i].Kind = manifests.KindPackage
		artifacts[i].Platforms = []string{request.Node.Platform()}
	}
	slices.SortStableFunc(artifacts, func(a, b manifests.Artifact) int { return a.Compare(b.Need) })
	isSame := func(a, b manifests.Artifact) bool { return a.Ref == b.Ref && a.Blob == b.Blob }
	return slices.CompactFunc(artifacts, isSame), nil
}

func lock(ctx context.Context, client *fetch.Client, request distro.Request) ([]manifests.Artifact, error) {
	repos, err := openRepositories(ctx, client, request)
	if err != nil {
		return nil, err
	}
	packages, err := withFiles(ctx, client, request, repos)
	if err != nil {
		return nil, err
	}
	if err := addNamedFiles(ctx, repos, unlistedPaths(packages, request.Wanted)); err != nil {
		return nil, err
	}
	// A new node comes first. It has no package, and the default streams.
	var artifacts []manifests.Artifact
	for _, installation := range append([]manifests.Installation{{}}, request.Installed...) {
		modules := newStreams(repos, targetOf(request.Node), installation.Streams)
		pool := newPool(slices.Clone(packages), modules.hides)
		found, err := resolveFor(installation, pool, request, request.Reporter(client.Gaps))
		if err != nil {
			return nil, err
		}
		pinned, err := pinAll(ctx, found, modules)
		if err != nil {
			return nil, err
		}
		artifacts = append(artifacts, pinned...)
	}
	return artifacts, nil
}

func resolveFor(
	node manifests.Installation, pool *pool, request distro.Request, report distro.Report,
) (*closure, error) {
	wanted := request.ToSolve(report, func(ref string) bool {
		found, _ := pool.match(ref) // what is malformed is not found
		return len(found) > 0
	})
	return resolve(pool, wanted, report, installedPackages(node.Packages)...)
}

func openRepositories(ctx context.Context, client *fetch.Client, request distro.Request) ([]*repository, error) {
	sources, err := sourcesOf(request)
	if err != nil {
		return nil, err
	}
	keys := make([]keyring.Keyring, len(sources))
	var problems []error
	for i, s := range sources {
		// A distribution's repositories share their keys, and any fault in them.
		if i > 0 && s.fingerprints != nil {
			keys[i] = keys[0]
			continue
		}
		keys[i], err = s.loadKeys(ctx, client, request.Dir)
		problems = append(problems, err)
	}
	repos := make([]*repository, len(sources))
	err = fetch.Each(ctx, sources, func(i int, s source) (err error) {
		if len(keys[i]) > 0 {
			repos[i], err = openRepository(ctx, client, keys[i], s, targetOf(request.Node))
		}
		return err
	})
	return repos, errors.Join(append(problems, err)...)
}

// unlistedPaths returns the paths that are asked for and that primary.xml does not place. Any
// package's count: a node that has it loses the path if our index omits it from an upgrade.
func unlistedPaths(packages []*pkg, wanted []manifests.Need) map[string]bool {
	paths := map[string]bool{}
	note := func(name string) {
		if strings.HasPrefix(name, "/") {
			paths[name] = true
		}
	}
	for _, need := range wanted {
		note(strings.TrimSpace(need.Ref))
	}
	for _, p := range packages {
		for _, named := range slices.Concat(p.related[requires], p.related[conflicts]) {
			for d := range named.parts() {
				note(d.name)
			}
		}
	}
	for _, p := range packages {
		for _, d := range p.related[provides] {
			delete(paths, d.name)
		}
		for _, file := range p.files {
			delete(paths, file)
		}
	}
	return paths
}

func addNamedFiles(ctx context.Context, repos []*repository, paths map[string]bool) error {
	return fetch.Each(ctx, repos, func(_ int, repo *repository) error {
		if len(paths) == 0 || repo.find("filelists") < 0 {
			return nil
		}
		addFiles := func(data io.Reader) error { return readFilelists(data, repo.packages, paths) }
		return repo.read(ctx, "filelists", addFiles)
	})
}

func pinAll(ctx context.Context, found *closure, modules *streams) ([]manifests.Artifact, error) {
	artifacts := make([]manifests.Artifact, len(found.order))
	err := fetch.Each(ctx, found.order, func(i int, p *pkg) error {
		address, blob, err := p.pin(ctx)
		need := manifests.Need{Ref: address, Origin: found.carried[p].origin, Why: found.carried[p].why}
		need.Local = p.repo.file != nil
		artifacts[i] = manifests.Artifact{
			Need: need, Blob: blob, Name: p.name, Version: p.evr.String(),
			Metadata: p.servedAs(blob).primaryXML(),
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	seen := map[*repository]bool{}
	for _, p := range found.order {
		origin := found.carried[p].origin
		for _, document := range modules.documents(p) {
			artifacts = append(artifacts, document.artifact(reason{origin, "module metadata for " + p.name}))
		}
		if !seen[p.repo] {
			keys, err := keyArtifacts(p.repo.keys, reason{origin, "signs the packages of " + p.repo.url})
			if err != nil {
				return nil, err
			}
			artifacts = append(artifacts, keys...)
			seen[p.repo] = true
		}
	}
	return artifacts, nil
}
