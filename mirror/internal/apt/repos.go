package apt

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/platform/aptsources"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/distro"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
	"github.com/spraycan/spraycan/mirror/internal/keyring"
)

// ubuntuKey is the fingerprint of the Ubuntu Archive Automatic Signing Key (2018).
const ubuntuKey = "F6ECB3762474EDA9D21B7022871920D1991BC93C"

// builder is the machine that locks a request.
type builder struct {
	distro.Request
	client *fetch.Client
	root   string // of its file system, which may have apt sources and keyrings
}

// repos returns the node's repositories or its distribution's, and then the request's.
func (b builder) repos() ([]manifests.Repo, error) {
	repos := b.Node.Repos
	if len(repos) == 0 {
		var err error
		if repos, err = b.defaultRepos(); err != nil {
			return nil, err
		}
	}
	repos = slices.Concat(repos, b.Repos)
	for i := range repos {
		repo := &repos[i]
		repo.URL = strings.TrimRight(repo.URL, "/")
		if len(repo.Suites) == 0 {
			if repo.Suites = strings.Fields(aptsources.Codename(b.Node.OS)); len(repo.Suites) == 0 {
				return nil, fault.Usage.Errorf("%s needs suites, as the codename of %s is not known", repo.URL, b.Node.OS)
			}
		}
		if len(repo.Components) == 0 {
			repo.Components = []string{"main"}
		}
	}
	return repos, nil
}

func (b builder) defaultRepos() ([]manifests.Repo, error) {
	codename := aptsources.Codename(b.Node.OS)
	if codename == "" {
		return nil, fault.Usage.Errorf("this release has no default repositories; give the node repos")
	}
	if b.isUbuntu() {
		archive, security := "http://archive.ubuntu.com/ubuntu", "http://security.ubuntu.com/ubuntu"
		if b.Node.Arch != "amd64" {
			archive = "http://ports.ubuntu.com/ubuntu-ports"
			security = archive
		}
		components := []string{"main", "restricted", "universe", "multiverse"}
		return []manifests.Repo{
			{URL: archive, Suites: []string{codename, codename + "-updates"}, Components: components},
			{URL: security, Suites: []string{codename + "-security"}, Components: components},
		}, nil
	}
	sources, err := aptsources.Read(b.root)
	repos := aptsources.Debian(sources, b.Node.OS)
	if err == nil && len(repos) == 0 {
		err = fault.Usage.Errorf("there is no default Debian mirror, and this machine's apt sources name none; "+
			"give the node `repos: [{url: MIRROR, suites: [%s, %[1]s-updates], components: [main], key: FILE}]`", codename)
	}
	return repos, err
}

func (b builder) isUbuntu() bool { return strings.HasPrefix(b.Node.OS, "ubuntu-") }

// keys returns a repository's own keys, or else the distribution's.
func (b builder) keys(ctx context.Context, repo manifests.Repo, first manifests.Repo) (keyring.Keyring, error) {
	if len(repo.Keys) > 0 {
		return keyring.Load(ctx, b.client, b.Dir, repo.Keys)
	}
	distribution, _ := b.Node.Distribution()
	source := filepath.Join(b.root, "usr/share/keyrings", distribution+"-archive-keyring.gpg")
	if _, err := os.Stat(source); err != nil {
		if !b.isUbuntu() {
			return nil, fault.Usage.Errorf("%s has no key, and this machine lacks %s; install debian-archive-keyring, or set key to a copy of that file", repo.URL, source)
		}
		source = first.URL + "/project/ubuntu-archive-keyring.gpg"
	}
	if b.isUbuntu() {
		source += "#" + ubuntuKey
	}
	keys, err := keyring.Load(ctx, b.client, "", []string{source})
	if err != nil {
		return nil, fmt.Errorf("%w; set key for %s", err, repo.URL)
	}
	return keys, nil
}
