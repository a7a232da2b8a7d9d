package distro

import (
	"github.com/spraycan/spraycan/internal/platform"
	"github.com/spraycan/spraycan/manifests"
)

// File is a package on the builder's disk. It takes the place of all upstream's packages of its name.
type File struct {
	Path string
	manifests.Blob
	// Keys are the files or URLs of the keys that sign it.
	Keys []string

	Packaging     platform.Packaging
	Name, Version string
	// Arch is as a spec spells it, and empty for a package that fits all.
	Arch string
	// Metadata is its entry in an index.
	Metadata string
}

// Fits reports whether a node can install the package.
func (f *File) Fits(node manifests.Node) bool {
	return f.Packaging == node.Packaging() && (f.Arch == "" || f.Arch == node.Arch)
}

// Request is the argument that installs this very version.
func (f *File) Request() string { return f.Packaging.Request(f.Name, f.Version) }

// Below returns a second repository, in a directory of this one.
func (r *Repository) Below(dir string) *Repository {
	below := *r
	below.root += dir + "/"
	return &below
}
