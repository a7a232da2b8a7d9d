package manifests

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/text"
)

// Node is one kind of machine in a cluster.
type Node struct {
	// OS is "<distribution>-<version>", such as "ubuntu-24.04" or "rocky-9". The distributions are
	// debian, ubuntu, rocky, alma, rhel, centos, oracle, fedora, amazon and openeuler.
	// Without it no OS packages are carried.
	OS    string `yaml:"os" json:"os,omitempty"`
	Arch  string `yaml:"arch" json:"arch"` // "amd64" or "arm64"
	Repos []Repo `yaml:"repos" json:"-"`   // replace the distribution's defaults
}

// Repo is an upstream apt or rpm repository. Its paths are relative to the spec.
type Repo struct {
	URL        string   `yaml:"url"`
	Suites     []string `yaml:"suites"`     // apt only
	Components []string `yaml:"components"` // apt only
	// Keys are the files or URLs of the OpenPGP keys that sign the repository.
	Keys []string `yaml:"key"`
	// ClientCert and ClientKey are PEM files for a repository that asks for them, as RHEL's do.
	ClientCert string `yaml:"client_cert"`
	ClientKey  string `yaml:"client_key"`
}

// Packaging is a family of OS packages.
type Packaging string

// The families that a bundle can carry.
const (
	Apt Packaging = "apt"
	RPM Packaging = "rpm"
)

var packagings = map[string]Packaging{
	"debian": Apt, "ubuntu": Apt,
	"rocky": RPM, "alma": RPM, "rhel": RPM, "centos": RPM, "oracle": RPM, "fedora": RPM, "amazon": RPM, "openeuler": RPM,
}

// Distribution splits OS: "ubuntu", "24.04".
func (n Node) Distribution() (name, version string) {
	name, version, _ = strings.Cut(n.OS, "-")
	return name, version
}

// Packaging returns the family of the node's packages, or "" if it has no OS.
func (n Node) Packaging() Packaging {
	name, _ := n.Distribution()
	return packagings[name]
}

// Platform is how the node appears among the platforms of a package: "debian-12/amd64".
func (n Node) Platform() string { return n.OS + "/" + n.Arch }

var (
	osPattern = regexp.MustCompile(`^([a-z]+)[-_ ]?(\d+(?:\.\d+)?)$`)
	osAliases = map[string]string{"almalinux": "alma", "rockylinux": "rocky", "redhat": "rhel", "oraclelinux": "oracle", "ol": "oracle"}
)

func normalizeOS(os string) (string, error) {
	match := osPattern.FindStringSubmatch(strings.ToLower(strings.TrimSpace(os)))
	if system, arch, found := strings.Cut(os, "/"); found {
		return "", fmt.Errorf("os %q has an architecture in it; write {os: %s, arch: %s}", os, system, arch)
	} else if match == nil {
		return "", fmt.Errorf("os %q is not a distribution and version, such as debian-12, ubuntu-24.04 or rocky-9", os)
	}
	name, version := match[1], match[2]
	if alias, ok := osAliases[name]; ok {
		name = alias
	}
	major, _, hasMinor := strings.Cut(version, ".")
	switch {
	case packagings[name] == "":
		known := slices.Sorted(maps.Keys(packagings))
		return "", fmt.Errorf("os %q: the distributions are %s%s", os, strings.Join(known, ", "), text.DidYouMean(name, known))
	case name == "ubuntu" && !hasMinor:
		return "", fmt.Errorf("os %q: give Ubuntu's whole version, such as ubuntu-%s.04", os, major)
	case name == "debian":
		version = major
	}
	return name + "-" + version, nil
}

func normalizeArch(arch string) (string, error) {
	switch strings.TrimPrefix(strings.ToLower(strings.TrimSpace(arch)), "linux/") {
	case "", "amd64", "x86_64", "x86-64":
		return "amd64", nil
	case "arm64", "aarch64":
		return "arm64", nil
	}
	return "", fmt.Errorf("arch %q is neither amd64 nor arm64", arch)
}
