package apt

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/pgp"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
)

// repository is the packages of one OS, by architecture.
type repository map[string][]manifests.Artifact

// Index returns the path table of "apt/key.asc" and of a flat repository at "apt/<os>/" for each
// OS. It puts the generated files in the cache, and reads no package.
func Index(packages []manifests.Artifact, cache *store.Store, signer bundle.IndexSigner) (map[string]manifests.Blob, error) {
	table, repositories := map[string]manifests.Blob{}, map[string]repository{}
	for _, artifact := range packages {
		for _, platform := range artifact.Platforms {
			os, arch, _ := strings.Cut(platform, "/")
			if repositories[os] == nil {
				repositories[os] = repository{}
			}
			repositories[os][arch] = append(repositories[os][arch], artifact)
			table["apt/"+os+"/"+poolPath(artifact)] = artifact.Blob
		}
	}
	for _, os := range slices.Sorted(maps.Keys(repositories)) {
		files, err := repositories[os].files(signer)
		if err != nil {
			return nil, fmt.Errorf("the apt repository for %s: %w", os, err)
		}
		for name, content := range files {
			if table["apt/"+os+"/"+name], err = cache.PutBytes(content); err != nil {
				return nil, err
			}
		}
	}
	if len(repositories) == 0 {
		return table, nil
	}
	key, err := signer.Public()
	if err == nil {
		table["apt/key.asc"], err = cache.PutBytes(key)
	}
	return table, err
}

var needsEscaping = regexp.MustCompile(`[^A-Za-z0-9._-]`)

// poolPath has no character that a client or proxy would escape. The digest keeps names apart.
func poolPath(a manifests.Artifact) string {
	name := a.Name + "_" + a.Version + "_" + stanza(a.Metadata).get("Architecture")
	return fmt.Sprintf("pool/%.12s/%s.deb", strings.TrimPrefix(a.Digest, "sha256:"), needsEscaping.ReplaceAllString(name, "-"))
}

// packagesFile lists each package once, in a fixed order.
func packagesFile(artifacts []manifests.Artifact) string {
	var entries []string
	for _, a := range artifacts {
		entries = append(entries, fmt.Sprintf("%s\nFilename: %s\n\n", stanza(a.Metadata).without("Filename"), poolPath(a)))
	}
	slices.Sort(entries)
	return strings.Join(slices.Compact(entries), "")
}

func (r repository) files(signer bundle.IndexSigner) (map[string][]byte, error) {
	arches := slices.Sorted(maps.Keys(r))
	packages := packagesFile(slices.Concat(slices.Collect(maps.Values(r))...))
	for _, arch := range arches {
		if err := checkShared(arch, packagesFile(r[arch]), packages); err != nil {
			return nil, err
		}
	}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := packer.Write([]byte(packages))
	if err = errors.Join(err, packer.Close()); err != nil {
		return nil, err
	}
	files := map[string][]byte{"Packages": []byte(packages), "Packages.gz": packed.Bytes()}
	release := fmt.Appendf(nil, "Origin: spraycan\nLabel: spraycan\nDate: %s\nArchitectures: %s\nSHA256:\n", pgp.Date().Format(time.RFC1123), strings.Join(arches, " "))
	for _, name := range slices.Sorted(maps.Keys(files)) {
		release = fmt.Appendf(release, " %x %d %s\n", sha256.Sum256(files[name]), len(files[name]), name)
	}
	files["Release"] = release
	if files["InRelease"], err = signer.ClearSign(release); err == nil {
		files["Release.gpg"], err = signer.Sign(release)
	}
	return files, err
}

// checkShared guards against architectures that were locked at different times. A node also sees the
// other one's "all" packages, and apt takes the newest, which must then fit the node's own packages.
func checkShared(arch, ownFile, wholeFile string) error {
	own, seen := newUniverse(arch), newUniverse(arch)
	own.add(ownFile, suite{})
	seen.add(wholeFile, suite{})
	displaced := func(d *deb) bool {
		return len(own.versions[d.name]) > 0 && seen.versions[d.name][0].version != own.versions[d.name][0].version && d != seen.versions[d.name][0]
	}
	for _, name := range slices.Sorted(maps.Keys(own.versions)) {
		d := seen.versions[name][0]
		for _, wanted := range d.related().depends {
			if len(slices.DeleteFunc(seen.candidates(wanted), displaced)) == 0 {
				return fmt.Errorf("on %s, %s needs %s, but the architectures were locked at different versions; solve them again with `spraycan refresh`", arch, d, wanted)
			}
		}
	}
	return nil
}
