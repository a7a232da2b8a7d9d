package rpm

import (
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/distro"
)

// distribution says where a distribution publishes, and which keys it publishes for each major version.
type distribution struct {
	mirror, vault, keyPrefix string
	fingerprints             map[string][]string
}

var distributions = map[string]distribution{
	"rocky": {
		mirror:    "https://dl.rockylinux.org/pub/rocky",
		vault:     "https://dl.rockylinux.org/vault/rocky",
		keyPrefix: "RPM-GPG-KEY-Rocky-",
		fingerprints: map[string][]string{
			"8":  {"7051C470A929F454CEBE37B715AF5DAC6D745A60"},
			"9":  {"21CB256AE16FC54C6E652949702D426D350D275D"},
			"10": {"FC226859C0860BF0DDB95B085B106C736FEDFC85"},
		},
	},
	"alma": {
		mirror:    "https://repo.almalinux.org/almalinux",
		vault:     "https://vault.almalinux.org",
		keyPrefix: "RPM-GPG-KEY-AlmaLinux-",
		fingerprints: map[string][]string{
			"8":  {"5E9B8F5617B5066CE92057C3488FCF7C3ABB34F8", "BC5EDDCADF502C077F1582882AE81E8ACED7258B"},
			"9":  {"BF18AC2876178908D6E71267D36CB86CB86B3716"},
			"10": {"EE6DB7B98F5BF5EDD9DA0DE5DEE5C11CC2A1E572"},
		},
	},
}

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
	_, version := node.Distribution()
	major, _, _ := strings.Cut(version, ".")
	return target{version, major, map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[node.Arch]}
}

// accepts reports whether the node can install packages of an architecture.
func (t target) accepts(arch string) bool {
	return arch == t.arch || arch == "noarch" || t.arch == "x86_64" && slices.Contains([]string{"i386", "i486", "i586", "i686"}, arch)
}

// source fills in dnf's variables.
func (t target) source(repo manifests.Repo, releasever string) source {
	var pairs []string
	for _, variable := range [][2]string{{"releasever_major", t.major}, {"releasever", releasever}, {"basearch", t.arch}, {"arch", t.arch}} {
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
		name, _ := r.Node.Distribution()
		if sources = distributions[name].sources(t); sources == nil {
			return nil, fault.Usage.Errorf("%s has no default repositories (Rocky and Alma 8 to 10 do); give the node `repos`, each with a url and a key", r.Node.OS)
		}
	}
	for _, repo := range r.Repos {
		sources = append(sources, t.source(repo, t.major))
	}
	return sources, nil
}

func (d distribution) sources(t target) (sources []source) {
	fingerprints := d.fingerprints[t.major]
	if fingerprints == nil {
		return nil
	}
	for _, name := range []string{"BaseOS", "AppStream", "extras"} {
		path := "/" + t.version + "/" + name + "/" + t.arch + "/os"
		s := source{url: d.mirror + path, keys: []string{d.mirror + "/" + d.keyPrefix + t.major}, fingerprints: fingerprints}
		if t.version != t.major {
			s.vault = d.vault + path
		}
		sources = append(sources, s)
	}
	return sources
}
