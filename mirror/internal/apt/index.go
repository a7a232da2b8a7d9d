package apt

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/platform"
	"github.com/spraycan/spraycan/internal/signing"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/distro"
)

// Index returns the path table of "apt/key.asc" and of a flat repository at "apt/<os>/" for each
// OS. It puts the generated files in the cache, and reads no package.
func Index(
	packages []manifests.Artifact, cache *store.Store, signer bundle.IndexSigner,
) (map[string]manifests.Blob, error) {
	write := func(r *distro.Repository) error { return writeRepository(r, signer) }
	return distro.Index(platform.Apt, packages, cache, signer, write)
}

func writeRepository(r *distro.Repository, signer bundle.IndexSigner) error {
	packages := packagesFile(r.All())
	for _, arch := range r.Arches() {
		if err := checkShared(arch, packagesFile(r.Artifacts[arch]), packages); err != nil {
			return err
		}
		for _, artifact := range r.Artifacts[arch] {
			r.Serve(poolPath(artifact), artifact.Blob)
		}
	}
	var problems []error
	indexes := map[string][]byte{"Packages": []byte(packages), "Packages.gz": distro.Gzip(packages)}
	date := signing.PGPDate().Format(time.RFC1123)
	arches := strings.Join(r.Arches(), " ")
	release := fmt.Appendf(nil, "Origin: spraycan\nLabel: spraycan\nDate: %s\nArchitectures: %s\nSHA256:\n",
		date, arches)
	for _, name := range slices.Sorted(maps.Keys(indexes)) {
		release = fmt.Appendf(release, " %x %d %s\n", sha256.Sum256(indexes[name]), len(indexes[name]), name)
		problems = append(problems, r.Put(name, indexes[name]))
	}
	inline, inlineErr := signer.ClearSign(release)
	detached, detachedErr := signer.Sign(release)
	problems = append(problems, inlineErr, detachedErr)
	problems = append(problems, r.Put("Release", release), r.Put("InRelease", inline), r.Put("Release.gpg", detached))
	return errors.Join(problems...)
}

func poolPath(a manifests.Artifact) string {
	return distro.PackagePath("pool", a.Blob, a.Name+"_"+a.Version+"_"+stanza(a.Metadata).get("Architecture")+".deb")
}

// packagesFile lists each package once, in a fixed order.
func packagesFile(artifacts []manifests.Artifact) string {
	var entries []string
	for _, a := range artifacts {
		fields := stanza(a.Metadata).without("Filename")
		entries = append(entries, fmt.Sprintf("%s\nFilename: %s\n\n", fields, poolPath(a)))
	}
	slices.Sort(entries)
	return strings.Join(slices.Compact(entries), "")
}

// checkShared guards against architectures that were locked at different times. A node also sees the
// other one's "all" packages, and apt takes the newest, which must then fit the node's own packages.
func checkShared(arch, ownFile, wholeFile string) error {
	own := newUniverse(arch)
	seen := newUniverse(arch)
	own.add(ownFile, suite{})
	seen.add(wholeFile, suite{})
	displaced := func(d *deb) bool {
		if len(own.versions[d.name]) == 0 {
			return false
		}
		preferred := seen.versions[d.name][0]
		return preferred.version != own.versions[d.name][0].version && d != preferred
	}
	for _, name := range slices.Sorted(maps.Keys(own.versions)) {
		d := seen.versions[name][0]
		for _, wanted := range d.withRelations().depends {
			if len(slices.DeleteFunc(seen.candidates(wanted), displaced)) == 0 {
				return fmt.Errorf("on %s, %s needs %s, but %w", arch, d, wanted, distro.ErrLockedApart)
			}
		}
	}
	return nil
}
