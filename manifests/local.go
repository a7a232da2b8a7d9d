package manifests

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/yamlfile"
)

// The refs of what comes from the builder's disk and has no name elsewhere. None holds a path.
const (
	// LocalPrefix and a file's name are the ref of a file or package.
	LocalPrefix = layout.LocalDir + ":"
	// UnsignedPrefix takes its place for an RPM that none of the bundle's keys has signed.
	UnsignedPrefix = LocalPrefix + layout.UnsignedDir + "/"
	// LocalRepo stands for the repository of a chart.
	LocalRepo = "local"
)

// Image is a reference, or the images of an archive. It may be written as just the one or the other.
type Image struct {
	// Name, beside Archive, names its only image or picks one of several.
	Name string `yaml:"name"`
	// Archive is a file or directory, as docker, podman, BuildKit and skopeo write them.
	Archive string `yaml:"archive"`
}

// MarshalText gives the name alone, as no path may travel.
func (i Image) MarshalText() ([]byte, error) { return []byte(i.Name), nil }

// UnmarshalText reads what MarshalText wrote.
func (i *Image) UnmarshalText(name []byte) error {
	i.Name = string(name)
	return nil
}

// transport matches how skopeo and podman name an image that is in no registry.
var transport = regexp.MustCompile(`^(?:(?:docker-archive|oci-archive|oci|dir):([^:]+)(?::(.*))?|` +
	`(?:docker-daemon|containers-storage):(.+))$`)

// Check refuses an entry that names neither an image nor an archive.
func (i Image) Check() error {
	if i.Archive != "" && i.Name == "" {
		return checkTransport(i.Archive)
	}
	if i.Name == "" {
		return errors.New("an image needs a name or an archive")
	}
	if err := errors.Join(checkTransport(i.Name), checkTransport(i.Archive)); err != nil {
		return err
	}
	image, err := layout.ParseImage(i.Name)
	if err == nil && i.Archive != "" && image.Digest != "" {
		return fmt.Errorf("the name %s has a digest, which the archive decides; give it only a tag", i.Name)
	}
	return err
}

func checkTransport(written string) error {
	match := transport.FindStringSubmatch(written)
	switch {
	case match == nil:
		return nil
	case match[3] != "":
		return fmt.Errorf("%s is in no file; run `docker save -o app.tar %s`, and write {archive: app.tar}",
			written, match[3])
	case strings.ContainsAny(match[2], "/:"):
		return fmt.Errorf("write %s as {archive: %q, name: %q}", written, match[1], match[2])
	}
	return fmt.Errorf("write %s as {archive: %q}", written, match[1])
}

// Package is a request to apt or dnf, or a .deb or .rpm file. It may be written as just the one or the other.
type Package struct {
	Name string `yaml:"name"`
	Path string `yaml:"path"`
	// Keys are the files or URLs of the OpenPGP keys that sign an .rpm file.
	Keys []string `yaml:"key"`
}

// MarshalText gives the name alone, as no path may travel.
func (p Package) MarshalText() ([]byte, error) { return []byte(p.Name), nil }

// UnmarshalText reads what MarshalText wrote.
func (p *Package) UnmarshalText(name []byte) error {
	p.Name = string(name)
	return nil
}

// Check refuses an entry that is not one request or one file.
func (p Package) Check() error {
	switch {
	case (p.Name == "") == (p.Path == ""):
		return errors.New("a package has either a name or a path")
	case strings.Contains(p.Path, "://"):
		return errors.New("a package's path is a file on this machine; download it, or add its repository to repos")
	case len(p.Keys) > 0 && p.Path == "":
		return fmt.Errorf("package %s: key is for an .rpm file; a repository has its own under repos", p.Name)
	}
	return nil
}

// Normalize gives a file's checksum its one spelling, and checks its URL. A file with a path needs none.
func (f *File) Normalize() error {
	var err error
	if f.Checksum != "" {
		f.Checksum, err = NormalizeChecksum(f.Checksum)
	}
	switch {
	case f.URL == "" && f.Path != "":
		return err
	case f.URL != "" && !strings.Contains(f.URL, ":"):
		return fmt.Errorf("%q is not an http or https URL; write a file on this machine as {path: %[1]q}", f.URL)
	}
	return errors.Join(CheckURL(f.URL), err)
}

var (
	archivePath = regexp.MustCompile(`^\.{0,2}/|^[^:@]+\.(tar(\.(gz|zst|xz|bz2))?|tgz|oci)$|^[^:@]+/$`)
	packagePath = regexp.MustCompile(`\.(deb|rpm)$`)
)

// ExpandImage rewrites an image that is written as one word into a mapping.
func ExpandImage(node *yaml.Node) {
	if archivePath.MatchString(node.Value) {
		yamlfile.BecomeValueOf("archive", node)
	} else {
		yamlfile.BecomeValueOf("name", node)
	}
}

// ExpandPackage rewrites a package that is written as one word into a mapping.
func ExpandPackage(node *yaml.Node) {
	if packagePath.MatchString(node.Value) {
		yamlfile.BecomeValueOf("path", node)
	} else {
		yamlfile.BecomeValueOf("name", node)
	}
}

func (p *parser) checkPackages(list string, packages []Package) {
	for i, entry := range packages {
		p.Report(fmt.Sprintf("%s[%d]", list, i), entry.Check())
	}
}
