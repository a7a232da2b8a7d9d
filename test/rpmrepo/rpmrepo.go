// Package rpmrepo makes signed upstream RPM repositories for tests, and runs real dnf as their judge.
package rpmrepo

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/signing"
	"github.com/spraycan/spraycan/test/need"
)

// Package describes one RPM. Dependencies are spelled as in a spec file.
type Package struct {
	Name    string
	Version string // [epoch:]version-release; 1-1 by default
	Arch    string // x86_64 by default
	Source  string // the name of its source package; its own by default

	Provides, Requires, RequiresPre, Conflicts, Obsoletes, Recommends []string
	Files                                                             []string
	// Module is the modularity label: name:stream:version:context.
	Module string
}

func (p Package) withDefaults() Package {
	p.Version, p.Arch, p.Source = cmp.Or(p.Version, "1-1"), cmp.Or(p.Arch, "x86_64"), cmp.Or(p.Source, p.Name)
	return p
}

func splitVersion(s string) (epoch, version, release string) {
	if before, after, ok := strings.Cut(s, ":"); ok {
		epoch, s = before, after
	}
	version, release, _ = strings.Cut(s, "-")
	return cmp.Or(epoch, "0"), version, release
}

// Keys are slow to make, so all repositories of a test process have one vendor.
var vendor = sync.OnceValues(signing.GeneratePGPKey)

// Vendor returns the key that signs packages and metadata.
func Vendor(t testing.TB) *signing.PGPKey {
	t.Helper()
	key, err := vendor()
	require.NoError(t, err)
	return key
}

// Repo is a repository in a directory. The vendor's public key is its key.asc.
type Repo struct {
	Dir string
	t   testing.TB
}

// Build makes real packages with rpmbuild, signs them with rpmsign, and indexes them with createrepo_c.
func Build(t testing.TB, packages ...Package) *Repo {
	t.Helper()
	r := &Repo{t.TempDir(), t}
	top, specs := t.TempDir(), map[string][]string{}
	for i, p := range packages {
		p = p.withDefaults()
		path := filepath.Join(top, fmt.Sprintf("%d.spec", i))
		require.NoError(t, os.WriteFile(path, []byte(p.spec()), 0o644))
		specs[p.Arch] = append(specs[p.Arch], path)
	}
	for _, arch := range slices.Sorted(maps.Keys(specs)) {
		run(t, "rpmbuild", append([]string{
			"-bb", "--quiet", "--nodeps", "--target", arch + "-linux", "-D", "_topdir " + top, "-D", "_tmppath " + top, "-D", "_dbpath " + top,
			"-D", "_rpmdir " + r.Dir, "-D", "__spec_install_post %{nil}", "-D", "__check_files %{nil}",
		}, specs[arch]...)...)
	}
	r.signPackages()
	r.Reindex()
	return r
}

func (p Package) spec() string {
	var spec strings.Builder
	epoch, version, release := splitVersion(p.Version)
	fmt.Fprintf(&spec, "Name: %s\nVersion: %s\nRelease: %s\nSummary: A <test> & its 'package'\nLicense: MIT\n", p.Source, version, release)
	if epoch != "0" {
		fmt.Fprintf(&spec, "Epoch: %s\n", epoch)
	}
	if p.Module != "" {
		fmt.Fprintf(&spec, "ModularityLabel: %s\n", p.Module)
	}
	if p.Source != p.Name {
		fmt.Fprintf(&spec, "%%description\n%%package -n %s\nSummary: A subpackage\n", p.Name)
	}
	spec.WriteString("AutoReqProv: no\n")
	for tag, list := range map[string][]string{
		"Provides": p.Provides, "Requires": p.Requires, "Requires(pre)": p.RequiresPre,
		"Conflicts": p.Conflicts, "Obsoletes": p.Obsoletes, "Recommends": p.Recommends,
	} {
		for _, dependency := range list {
			fmt.Fprintf(&spec, "%s: %s\n", tag, dependency)
		}
	}
	fmt.Fprintf(&spec, "%%description -n %s\n", p.Name)
	if len(p.Files) > 0 {
		spec.WriteString("%install\n")
	}
	for _, file := range p.Files {
		fmt.Fprintf(&spec, "install -D -m 644 /dev/null %%{buildroot}%s\n", file)
	}
	fmt.Fprintf(&spec, "%%files -n %s\n%s\n", p.Name, strings.Join(p.Files, "\n"))
	return spec.String()
}

// Files returns the paths of the repository's packages.
func (r *Repo) Files() []string {
	files, err := filepath.Glob(r.Path("*/*.rpm"))
	require.NoError(r.t, err)
	return files
}

func (r *Repo) signPackages() {
	need.Tool(r.t, "gpg-agent")
	// The agent's socket lies here, and a test's own directory may be too long for one.
	home, err := os.MkdirTemp("", "gpg")
	require.NoError(r.t, err)
	defer os.RemoveAll(home)
	private, err := Vendor(r.t).Private()
	require.NoError(r.t, err)
	require.NoError(r.t, os.WriteFile(filepath.Join(home, "private.asc"), private, 0o600))
	run(r.t, "gpg", "--homedir", home, "--batch", "--import", filepath.Join(home, "private.asc"))
	defer run(r.t, "gpgconf", "--homedir", home, "--kill", "gpg-agent")
	run(r.t, "rpmsign", append([]string{
		"--addsign", "-D", "__gpg " + need.Tool(r.t, "gpg"), "-D", "_gpg_path " + home, "-D", "_gpg_name repository key",
	}, r.Files()...)...)
}

// Reindex runs createrepo_c again, with any flags, and signs its result.
func (r *Repo) Reindex(flags ...string) {
	r.t.Helper()
	run(r.t, "createrepo_c", append(flags, "--no-database", r.Dir)...)
	r.Sign()
}

// AddModules adds module metadata.
func (r *Repo) AddModules(documents ...string) {
	r.t.Helper()
	path := filepath.Join(r.t.TempDir(), "modules.yaml")
	require.NoError(r.t, os.WriteFile(path, []byte(strings.Join(documents, "")), 0o644))
	run(r.t, "modifyrepo_c", "--mdtype=modules", "--compress-type=xz", path, r.Path("repodata"))
	r.Sign()
}

// Sign signs repomd.xml as it is now.
func (r *Repo) Sign() {
	r.t.Helper()
	signature, err := Vendor(r.t).Sign(r.Read("repodata/repomd.xml"))
	require.NoError(r.t, err)
	public, err := Vendor(r.t).Public()
	require.NoError(r.t, err)
	r.Write("repodata/repomd.xml.asc", signature)
	r.Write("key.asc", public)
}

// Path returns a path in the repository.
func (r *Repo) Path(name string) string { return filepath.Join(r.Dir, name) }

// Read returns a file of the repository.
func (r *Repo) Read(name string) []byte {
	r.t.Helper()
	content, err := os.ReadFile(r.Path(name))
	require.NoError(r.t, err)
	return content
}

// Write writes a file of the repository.
func (r *Repo) Write(name string, content []byte) {
	r.t.Helper()
	require.NoError(r.t, os.MkdirAll(filepath.Dir(r.Path(name)), 0o755))
	require.NoError(r.t, os.WriteFile(r.Path(name), content, 0o644))
}

// Module returns the document of one build of a stream, such as "perl:5.26". requires is a YAML
// mapping from modules to their streams, and rpms are like "perl-4:5.26-1.x86_64".
func Module(stream, context, arch, requires string, rpms ...string) string {
	name, stream, _ := strings.Cut(stream, ":")
	return fmt.Sprintf(`---
document: modulemd
version: 2
data:
  name: %s
  stream: %s
  version: 8100020240101000000
  context: %s
  arch: %s
  summary: A module
  description: >-
    Its text has
    --- in it.
  license: {module: [MIT]}
  dependencies:
  - requires: {%s}
  artifacts:
    rpms: ["%s"]
...
`, name, stream, context, arch, requires, strings.Join(rpms, `", "`))
}

// Default returns the document that makes a stream its module's default.
func Default(stream string) string {
	name, stream, _ := strings.Cut(stream, ":")
	return fmt.Sprintf("---\ndocument: modulemd-defaults\nversion: 1\ndata:\n  module: %s\n  stream: %q\n...\n", name, stream)
}

func run(t testing.TB, program string, args ...string) {
	t.Helper()
	out, err := exec.Command(need.Tool(t, program), args...).CombinedOutput()
	require.NoError(t, err, "%s: %s", program, out)
}
