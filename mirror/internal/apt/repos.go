package apt

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/platform"
	"github.com/spraycan/spraycan/internal/platform/aptsources"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/distro"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
	"github.com/spraycan/spraycan/mirror/internal/keyring"
)

// buildHost is the machine that locks a request.
type buildHost struct {
	distro.Request
	client *fetch.Client
	root   string // of its file system, which may have apt sources and keyrings
}

// repos returns the node's repositories or its distribution's, and then the request's.
func (b buildHost) repos() ([]manifests.Repo, error) {
	repos := b.Node.Repos
	if len(repos) == 0 {
		var err error
		repos, err = b.defaultRepos()
		if err != nil {
			return nil, err
		}
	}
	repos = slices.Concat(repos, b.Repos)
	for i := range repos {
		repo := &repos[i]
		repo.URL = strings.TrimRight(repo.URL, "/")
		if len(repo.Suites) == 0 {
			repo.Suites = strings.Fields(b.Node.System().Release().Codename)
			if len(repo.Suites) == 0 {
				return nil, fault.Usage.Errorf("%s needs suites, as the codename of %s is not known",
					repo.URL, b.Node.OS)
			}
		}
		if len(repo.Components) == 0 {
			repo.Components = []string{"main"}
		}
	}
	return repos, nil
}

func (b buildHost) defaultRepos() ([]manifests.Repo, error) {
	system := b.Node.System()
	if !system.HasDefaultRepos() {
		return nil, fault.Usage.Errorf("this release has no default repositories; give the node repos")
	}
	codename := system.Release().Codename
	if !aptsources.Serves(system) {
		return archiveRepos(system.Archive, codename, b.Node.Arch), nil
	}
	sources, err := aptsources.Read(b.root)
	repos := aptsources.Debian(sources, b.Node.OS)
	if err == nil && len(repos) == 0 {
		err = fault.Usage.Errorf("%s", aptsources.NoMirror(system))
	}
	return repos, err
}

func archiveRepos(archive *platform.AptArchive, codename, arch string) []manifests.Repo {
	repos := []manifests.Repo{
		{URL: archive.URL, Suites: []string{codename, codename + "-updates"}, Components: archive.Components},
		{URL: archive.SecurityURL, Suites: []string{codename + "-security"}, Components: archive.Components},
	}
	if arch != "amd64" {
		for i := range repos {
			repos[i].URL = archive.PortsURL
		}
	}
	return repos
}

// keys returns a repository's own keys, or else the distribution's.
func (b buildHost) keys(ctx context.Context, repo manifests.Repo, first manifests.Repo) (keyring.Keyring, error) {
	if len(repo.Keys) > 0 {
		return keyring.Load(ctx, b.client, b.Dir, repo.Keys)
	}
	archive := b.Node.System().Archive
	if archive == nil {
		return nil, fault.Usage.Errorf("%s has no key, and %s has no default one; set key", repo.URL, b.Node.OS)
	}
	source := filepath.Join(b.root, "usr/share/keyrings", archive.Keyring+".gpg")
	if _, err := os.Stat(source); err != nil {
		if archive.Fingerprint == "" {
			return nil, fault.Usage.Errorf("%s has no key, and this machine lacks %s; "+
				"install %s, or set key to a copy of that file", repo.URL, source, archive.Keyring)
		}
		source = first.URL + "/project/" + archive.Keyring + ".gpg"
	}
	if archive.Fingerprint != "" {
		source += "#" + archive.Fingerprint
	}
	keys, err := keyring.Load(ctx, b.client, "", []string{source})
	if err != nil {
		return nil, fmt.Errorf("%w; set key for %s", err, repo.URL)
	}
	return keys, nil
}
