package mirror

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/platform"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/apt"
	"github.com/spraycan/spraycan/mirror/internal/distro"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
	"github.com/spraycan/spraycan/mirror/internal/keyring"
	"github.com/spraycan/spraycan/mirror/internal/rpm"
)

// packageRepository solves and indexes one family of OS packages.
type packageRepository struct {
	packaging platform.Packaging
	lock      func(context.Context, *fetch.Client, distro.Request) ([]manifests.Artifact, error)
	index     func([]manifests.Artifact, *store.Store, bundle.IndexSigner) (map[string]manifests.Blob, error)
	// carriesKeys says that the vendors' keys are part of the result.
	carriesKeys bool

	// magic begins a package's file, which readFile describes and searchFile looks through.
	magic      string
	readFile   func(context.Context, *distro.File, *io.SectionReader) error
	searchFile func(context.Context, *io.SectionReader, secret.Installed) error
}

var packageRepositories = []packageRepository{
	{
		packaging: platform.Apt, lock: apt.Lock, index: apt.Index,
		magic: apt.Magic, readFile: apt.ReadFile, searchFile: apt.SearchFile,
	},
	{
		packaging: platform.RPM, lock: rpm.Lock, index: rpm.Index, carriesKeys: true,
		magic: rpm.Magic, readFile: rpm.ReadFile, searchFile: rpm.SearchFile,
	},
}

// packageResolver handles OS packages. Each kind of node has a set, with a name like "apt/debian-12/amd64".
type packageResolver struct{ m *Mirror }

func (r packageResolver) Sets(wants Wants) ([]set, error) {
	var sets []set
	for _, packages := range wants.Packages {
		found := slices.IndexFunc(packageRepositories, func(repository packageRepository) bool {
			return repository.packaging == packages.Node.Packaging()
		})
		if found < 0 {
			return nil, fault.Usage.Errorf("this spraycan cannot carry packages for the os %q", packages.Node.OS)
		}
		sets = append(sets, r.set(packageRepositories[found], packages))
	}
	return sets, nil
}

func (r packageResolver) set(repository packageRepository, p Packages) set {
	dir := r.m.spec.Dir
	settings := slices.Sorted(slices.Values(p.Optional))
	for _, repo := range slices.Concat(p.Node.Repos, p.Repos) {
		settings = append(settings, fmt.Sprint(secret.WithoutCredentials(repo.URL), repo.Suites, repo.Components))
		if repository.carriesKeys {
			settings = append(settings, keyring.Identify(dir, repo.Keys)...)
		}
	}
	request := distro.Request{Node: p.Node, Dir: dir, Wanted: p.Needs, Optional: p.Optional, Repos: p.Repos}
	request.Files = p.wantedFiles()
	var contents []string
	for _, file := range request.Files {
		contents = append(contents, fmt.Sprint(file.Digest, keyring.Identify("", file.Keys)))
	}
	settings = append(settings, slices.Sorted(slices.Values(contents))...)
	request.Installed = p.toUpdate()
	for _, installation := range request.Installed {
		settings = append(settings, fmt.Sprint(installation.Streams, installation.Packages))
	}
	return set{
		files:    request.Files,
		name:     string(repository.packaging) + "/" + p.Node.Platform(),
		needs:    slices.Concat(p.Needs, p.Updates),
		settings: settings,
		resolve: func(ctx context.Context, client *fetch.Client) ([]manifests.Artifact, error) {
			return repository.lock(ctx, client, request)
		},
	}
}

// toUpdate returns what is installed, less the packages that are not among Updates.
func (p Packages) toUpdate() []manifests.Installation {
	isWanted := map[string]bool{}
	for _, need := range p.Updates {
		isWanted[need.Ref] = true
	}
	isLeftOut := func(installed manifests.InstalledPackage) bool { return !isWanted[installed.Name] }
	installations := slices.Clone(p.Installed)
	for i, installation := range installations {
		installations[i].Packages = slices.DeleteFunc(slices.Clone(installation.Packages), isLeftOut)
	}
	return installations
}

func (r packageResolver) Fetch(ctx context.Context, artifact manifests.Artifact, _ []manifests.Part) error {
	return r.m.fetchListed(ctx, artifact)
}

func (r packageResolver) Index(all []manifests.Artifact, signer bundle.IndexSigner) (map[string]manifests.Blob, error) {
	paths := map[string]manifests.Blob{}
	var failures []error
	for _, repository := range packageRepositories {
		packages := inSets(all, string(repository.packaging))
		if len(packages) == 0 {
			continue
		}
		files, err := repository.index(packages, r.m.client.Cache, signer)
		maps.Copy(paths, files)
		failures = append(failures, err)
	}
	return paths, errors.Join(failures...)
}
