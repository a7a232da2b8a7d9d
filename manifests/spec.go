// Package manifests holds the two files that describe a bundle: the spec, which a user writes,
// and the lock, which pins every byte that the spec asks for.
//
// Start with [LoadSpec] and [LoadLock]. Fields are only ever added, and every later version reads
// the files that this one reads or writes.
package manifests

import "path/filepath"

// The usual names of the two files, which sit side by side.
const (
	SpecFile = "spraycan.yaml"
	LockFile = "spraycan.lock"
)

// Spec says what a bundle is for. LoadSpec returns it checked, and with its defaults filled in.
type Spec struct {
	Name        string     `yaml:"name"`
	Kubespray   *Kubespray `yaml:"kubespray"`
	Inventories []string   `yaml:"inventories"` // one cluster each
	Vars        Vars       `yaml:"vars"`
	Nodes       []Node     `yaml:"nodes"`
	Survey      []string   `yaml:"survey"` // files that `spraycan survey` wrote
	Site        Site       `yaml:"site"`
	Controller  Controller `yaml:"controller"`
	Galaxy      string     `yaml:"galaxy"` // a requirements file
	Addons      []Addon    `yaml:"addons"`
	Extra       Extra      `yaml:"extra"`
	Images      Images     `yaml:"images"`
	// Upstreams maps a URL prefix or a registry to the place to fetch it from instead.
	Upstreams map[string]string `yaml:"upstreams"`
	Policy    `yaml:",inline"`

	// File is the path of the spec, and Dir its directory.
	File string `yaml:"-"`
	Dir  string `yaml:"-"`
}

// Path resolves a path written in the spec.
func (s *Spec) Path(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(s.Dir, path)
}

// Kubespray pins a release.
type Kubespray struct {
	Version string `yaml:"version"` // a tag or commit
	Source  string `yaml:"source"`  // a directory, tarball or git URL; empty for the official release
	// Patches are files in the format of `git diff`, applied in order to a copy of the source.
	Patches []string `yaml:"patches"`
}

// Site is the machine where the bundle is installed and Ansible runs.
type Site struct {
	Arch string `yaml:"arch" json:"arch"`
}

// Controller says how Python and Ansible reach the site.
type Controller struct {
	// Disabled is written `controller: false`, and leaves both out.
	Disabled bool `yaml:"-"`
	// Python is "3.12" for a portable CPython, or "system-3.11" for the site's own. When it is
	// empty, the release's Ansible decides.
	Python string `yaml:"python"`
	Index  string `yaml:"index"`
}

// Extra is what to carry besides kubespray's own needs.
type Extra struct {
	Files    []File    `yaml:"files"`
	Images   []Image   `yaml:"images"`
	Charts   []Chart   `yaml:"charts"`
	Packages []Package `yaml:"packages"`
	Python   []string  `yaml:"python"`
}

// AllPlatforms is a value of [Images.Platforms]. Among the platforms of an image's [Need], it
// asks for every platform that the image has, besides those that it must have.
const AllPlatforms = "all"

// Images says how much of each image travels, and who must have signed it.
type Images struct {
	// Platforms is "all" to keep every index whole. Empty or "nodes" carries what the nodes run.
	Platforms string `yaml:"platforms"`
	// Signatures, if false, leaves out signatures, attestations and other referrers.
	Signatures *bool          `yaml:"signatures"`
	Verify     []Verification `yaml:"verify"`
}

// File is a download, or a file on the builder's disk. It may be written as just its URL.
type File struct {
	URL      string `yaml:"url"`
	Checksum string `yaml:"checksum"`
	// Path, if set, has the bytes. A URL beside it only says where a site serves them.
	Path string `yaml:"path" json:"-"`
}
