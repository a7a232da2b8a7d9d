package manifests

import "github.com/spraycan/spraycan/internal/platform"

// Node is one kind of machine in a cluster.
type Node struct {
	// OS is "<distribution>-<version>", such as "ubuntu-24.04" or "rocky-9".
	// Without it no OS packages are carried.
	OS    string `yaml:"os" json:"os,omitempty"`
	Arch  string `yaml:"arch" json:"arch"` // "amd64" or "arm64"
	Repos []Repo `yaml:"repos" json:"-"`   // replace the distribution's defaults
	// Packages are carried for this kind of node alone.
	Packages []Package `yaml:"packages" json:"-"`
	// Surveyed names the packages that the spec's surveys found on such nodes, and whose updates were looked for.
	Surveyed []string `yaml:"-" json:"surveyed,omitempty"`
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

// System returns the node's distribution and version.
func (n Node) System() platform.System { return platform.Lookup(n.OS) }

// Packaging returns the family of the node's packages, or "" if it has no OS.
func (n Node) Packaging() platform.Packaging { return n.System().Packaging }

// Platform is how the node appears among the platforms of a package: "debian-12/amd64".
func (n Node) Platform() string { return n.OS + "/" + n.Arch }
