package rpm

import (
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/platform"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/distro"
)

// source is a repository before it is opened.
type source struct {
	url  string
	keys []string
	// A default repository trusts only these keys, and an old minor release of it moves to a vault.
	fingerprints []string
	vault        string
}

// target is a node in rpm's terms.
type target struct{ version, major, arch string }

func targetOf(node manifests.Node) target {
	system := node.System()
	return target{system.Version, system.Major(), platform.Machine(node.Arch)}
}

// accepts reports whether the node can install packages of an architecture.
func (t target) accepts(arch string) bool {
	is32Bit := slices.Contains([]string{"i386", "i486", "i586", "i686"}, arch)
	return arch == t.arch || arch == "noarch" || t.arch == "x86_64" && is32Bit
}

// source fills in dnf's variables.
func (t target) source(repo manifests.Repo, releasever string) source {
	var pairs []string
	variables := [][2]string{
		{"releasever_major", t.major}, {"releasever", releasever}, {"basearch", t.arch}, {"arch", t.arch},
	}
	for _, variable := range variables {
		pairs = append(pairs, "$"+variable[0], variable[1], "${"+variable[0]+"}", variable[1])
	}
	expand := strings.NewReplacer(pairs...).Replace
	s := source{url: strings.TrimRight(expand(repo.URL), "/")}
	for _, key := range repo.Keys {
		s.keys = append(s.keys, expand(key))
	}
	return s
}

// sourcesOf lists the node's repositories, or its distribution's, and then the added ones.
func sourcesOf(r distro.Request) ([]source, error) {
	var sources []source
	t := targetOf(r.Node)
	for _, repo := range r.Node.Repos {
		sources = append(sources, t.source(repo, t.version))
	}
	if len(sources) == 0 {
		system := r.Node.System()
		if !system.HasDefaultRepos() {
			return nil, fault.Usage.Errorf("%s has no default repositories; "+
				"give the node `repos`, each with a url and a key", r.Node.OS)
		}
		sources = t.defaultSources(system)
	}
	for _, repo := range r.Repos {
		sources = append(sources, t.source(repo, t.major))
	}
	return sources, nil
}

func (t target) defaultSources(system platform.System) (sources []source) {
	mirror := system.Mirror
	keys := []string{mirror.URL + "/" + mirror.KeyPrefix + t.major}
	for _, name := range mirror.Repositories {
		path := "/" + t.version + "/" + name + "/" + t.arch + "/os"
		s := source{url: mirror.URL + path, keys: keys, fingerprints: system.Release().Fingerprints}
		if t.version != t.major {
			s.vault = mirror.VaultURL + path
		}
		sources = append(sources, s)
	}
	return sources
}
