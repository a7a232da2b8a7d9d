package site

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"

	"golang.org/x/mod/semver"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/internal/ui"
	"github.com/spraycan/spraycan/internal/versions"
	"github.com/spraycan/spraycan/manifests"
)

// replacement is a binary that an install gives the service. The zero value keeps the present one.
type replacement struct {
	binary
	// It is either the bundle's, or the running program at the path executable.
	fromBundle bool
	executable string
}

// Executable returns a path that reads the running program, or "" if there is none.
func Executable() string {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe" // Unlike the program's own path, nobody can put another file there.
	}
	path, _ := os.Executable()
	return path
}

// chooseBinary gives the service the newest spraycan: its own, the bundle's or the running one.
// So an old bundle does not keep a site on a server with known faults.
func (s *Site) chooseBinary(m *bundle.Manifest, options InstallOptions) replacement {
	chosen := s.chooseBundlesBinary(m, options.Log)
	version := s.state.Binary.Version
	if chosen.fromBundle {
		version = chosen.Version
	}
	if options.Executable == "" || !isOlder(version, versions.Spraycan) {
		return chosen
	}
	info, err := os.Stat(options.Executable)
	if err != nil {
		options.Log.Warnf("the service cannot get this spraycan: %v; install a bundle that %s has built",
			err, versions.Spraycan)
		return chosen
	}
	options.Log.Printf("the service gets this spraycan, %s, as %s brings none as new for this host",
		versions.Spraycan, m.ID())
	running := binary{Version: versions.Spraycan, Blob: manifests.Blob{Size: info.Size()}}
	return replacement{binary: running, executable: options.Executable}
}

// chooseBundlesBinary takes the bundle's binary if it is newer than the service's, or if that is damaged or
// could not read the bundle.
func (s *Site) chooseBundlesBinary(m *bundle.Manifest, log *ui.Log) replacement {
	current := s.state.Binary
	blob, carried := m.Installer()
	if !s.canMakeBinary(m) {
		if carried && isOlder(current.Version, m.Spraycan) {
			log.Warnf("%s brings spraycan %s as a patch on a binary that the site lacks, so the service keeps %s; "+
				"to update it, %s", m.ID(), m.Spraycan, current.Version, deltaRemedy)
		}
		if current != (binary{}) && !fileMatches(s.Binary(), current.Blob) {
			log.Warnf("%s is missing or damaged, and %s does not carry it; install a full bundle again, or %s",
				s.Binary(), m.ID(), deltaRemedy)
		}
		return replacement{}
	}
	if !isForThisHost(m) {
		return replacement{}
	}
	offered := replacement{binary: binary{Version: m.Spraycan, Blob: blob}, fromBundle: true}
	if isOlder(current.Version, m.Spraycan) || !fileMatches(s.Binary(), current.Blob) {
		return offered
	}
	if m.Spraycan != current.Version || blob == current.Blob {
		return replacement{}
	}
	if slices.ContainsFunc(m.Entries, bundle.Entry.IsPatch) && !bundle.ReadsPatches(s.Binary()) {
		return offered
	}
	log.Printf("%s brings another build of spraycan %s; "+
		"the service keeps its own, unless you remove %s and install again", m.ID(), m.Spraycan, s.Binary())
	return replacement{}
}

// canMakeBinary reports whether the bundle has its binary whole, or as a patch on the service's.
func (s *Site) canMakeBinary(m *bundle.Manifest) bool {
	i := slices.IndexFunc(m.Entries, bundle.Entry.IsInstaller)
	isLacking := func(base manifests.Blob) bool { return !fileMatches(s.Binary(), base) }
	return i >= 0 && !slices.ContainsFunc(m.Entries[i].Bases(), isLacking)
}

func isOlder(version, than string) bool { return semver.Compare(version, than) < 0 }

func isForThisHost(m *bundle.Manifest) bool {
	return m.Lock.Site.Arch == "" || m.Lock.Site.Arch == runtime.GOARCH
}

// copyExecutable stages the running program, and notes its digest.
func (g *staging) copyExecutable() error {
	program, err := os.Open(g.binary.executable)
	if err != nil {
		return err
	}
	defer program.Close()
	digester := store.NewDigester()
	err = fileio.WriteLargeAtomic(g.binaryPath(), 0o755, func(w io.Writer) error {
		return store.Copy(io.MultiWriter(w, digester), program)
	})
	g.binary.Blob = digester.Blob()
	return err
}

// checkBinaryVersion fails if the service's spraycan is older than the running one.
func (s *Site) checkBinaryVersion() error {
	version := s.state.Binary.Version
	if version == "" || !isOlder(version, versions.Spraycan) {
		return nil
	}
	return fmt.Errorf("the service has spraycan %s, which lacks the fixes of %s; "+
		"to update it, install any bundle again with this spraycan", version, versions.Spraycan)
}
