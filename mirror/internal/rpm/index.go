package rpm

import (
	"encoding/xml"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/platform"
	"github.com/spraycan/spraycan/internal/signing"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/distro"
	"github.com/spraycan/spraycan/mirror/internal/keyring"
)

const namespace = "http://linux.duke.edu/metadata/"

// Index returns the paths of a signed repository for each OS, "rpm/<os>/", with the vendors' keys
// as its keys.asc, and the signer's key as "rpm/key.asc". The indexes go into the cache. It refuses
// a cached package that those keys do not vouch for, as a node would.
func Index(
	packages []manifests.Artifact, cache *store.Store, signer bundle.IndexSigner,
) (map[string]manifests.Blob, error) {
	return distro.Index(platform.RPM, packages, cache, signer, func(r *distro.Repository) error {
		return (&indexWriter{Repository: r, cache: cache, signer: signer}).write()
	})
}

// servedAs returns p as our repository lists it.
func (p *pkg) servedAs(blob manifests.Blob) *pkg {
	served := *p
	served.hash, served.checksum, _ = strings.Cut(blob.Digest, ":")
	name := fmt.Sprintf("%s-%s-%s.%s.rpm", p.name, p.evr.version, p.evr.release, p.arch)
	served.location = distro.PackagePath("Packages", blob, name)
	served.size = blob.Size
	return &served
}

// indexWriter writes the repository of one OS.
type indexWriter struct {
	*distro.Repository
	cache  *store.Store
	signer bundle.IndexSigner
	index  repomd
}

func (w *indexWriter) write() error {
	artifacts := w.All()
	slices.SortStableFunc(artifacts, func(a, b manifests.Artifact) int { return a.Compare(b.Need) })
	var keys, modules strings.Builder
	var files, unsigned []manifests.Artifact
	for i, artifact := range artifacts {
		switch {
		case isUnsigned(artifact):
			unsigned = append(unsigned, artifact)
		case artifact.Local || strings.HasPrefix(artifact.Ref, "http"):
			files = append(files, artifact)
		case i > 0 && artifact.Ref == artifacts[i-1].Ref: // each architecture has brought it
		case strings.HasPrefix(artifact.Ref, refKey):
			keys.WriteString(artifact.Metadata)
		default:
			modules.WriteString(artifact.Metadata)
		}
	}
	if len(files) == 0 { // Nodes import this file, so it has to hold some key.
		own, err := w.signer.Public()
		if err != nil {
			return err
		}
		keys.Write(own)
	}
	packages, err := w.addPackages(files, keys.String())
	if err != nil {
		return err
	}
	unsignedPackages, err := w.writeUnsigned(unsigned, keys.String())
	err = errors.Join(
		err,
		w.checkShared(slices.Concat(packages, unsignedPackages)),
		w.Put(layout.VendorKeysFile, []byte(keys.String())),
		w.addLists(packages),
	)
	if modules.Len() > 0 {
		err = errors.Join(err, w.addIndex("modules", "yaml", modules.String()))
	}
	return errors.Join(err, w.sign())
}

// writeUnsigned writes the repository whose packages only its signed index vouches for, if there are any.
// They are kept apart so that nodes still check the signature of every other package.
func (w *indexWriter) writeUnsigned(files []manifests.Artifact, armoredKeys string) ([]*pkg, error) {
	if len(files) == 0 {
		return nil, nil
	}
	below := &indexWriter{Repository: w.Below(layout.UnsignedDir), cache: w.cache, signer: w.signer}
	packages, err := below.addPackages(files, armoredKeys)
	return packages, errors.Join(err, below.addLists(packages), below.sign())
}

func (w *indexWriter) addPackages(files []manifests.Artifact, armoredKeys string) ([]*pkg, error) {
	keys, err := keyring.Parse([]byte(armoredKeys))
	if err != nil {
		return nil, fmt.Errorf("keys.asc: %w; the lock must keep its %s entries", err, refKey)
	}
	var packages []*pkg
	var problems []error
	served := map[string]bool{}
	for _, file := range files {
		listed, err := readPrimary(strings.NewReader("<metadata>" + file.Metadata + "</metadata>"))
		if err != nil || len(listed) != 1 {
			err := fmt.Errorf("%s: its metadata in the lock is damaged; run `spraycan refresh`", file.Ref)
			problems = append(problems, err)
			continue
		}
		p := listed[0].servedAs(file.Blob)
		if served[p.location] {
			continue
		}
		packages = append(packages, p)
		served[p.location] = true
		w.Serve(p.location, file.Blob)
		if w.cache.Has(file.Blob) && !isUnsigned(file) {
			problems = append(problems, verifyCached(w.cache, file.Blob, file.Ref, keys))
		}
	}
	return packages, errors.Join(problems...)
}

// checkShared guards against architectures that were locked at different times. A node also sees the
// other one's noarch packages, and dnf insists on the newest, which must then fit the node's own.
func (w *indexWriter) checkShared(packages []*pkg) error {
	for _, arch := range w.Arches() {
		node := targetOf(manifests.Node{Arch: arch})
		own := map[string][]string{}
		for _, artifact := range w.Artifacts[arch] {
			own[artifact.Name] = append(own[artifact.Name], artifact.Version)
		}
		installable := filter(packages, func(p *pkg) bool { return node.accepts(p.arch) })
		seen := newPool(installable, func(*pkg) string { return "" })
		s := newSolver(seen, func(*pkg) bool { return false })
		for _, p := range seen.packages {
			if p != seen.byName[p.name][0] || own[p.name] == nil || slices.Contains(own[p.name], p.evr.String()) {
				continue
			}
			if _, end := s.solve(solution{}, &clause{then: []*pkg{p}, subject: p}); end != nil {
				return fmt.Errorf("on %s, %s cannot be installed, as %w:%s",
					arch, p, distro.ErrLockedApart, s.explain(end))
			}
		}
	}
	return nil
}

func (w *indexWriter) addLists(packages []*pkg) error {
	var primary, filelists strings.Builder
	fmt.Fprintf(&primary, "%s<metadata xmlns='%scommon' xmlns:rpm='%[2]srpm' packages='%d'>\n",
		xml.Header, namespace, len(packages))
	fmt.Fprintf(&filelists, "%s<filelists xmlns='%sfilelists' packages='%d'>\n", xml.Header, namespace, len(packages))
	for _, p := range packages {
		fmt.Fprintln(&primary, p.primaryXML())
		fmt.Fprintln(&filelists, p.filelistsXML())
	}
	return errors.Join(
		w.addIndex("primary", "xml", primary.String()+"</metadata>\n"),
		w.addIndex("filelists", "xml", filelists.String()+"</filelists>\n"),
	)
}

func (w *indexWriter) addIndex(kind, format, content string) error {
	packed := distro.Gzip(content)
	data := repomdData{Type: kind, Timestamp: timestamp(), Size: int64(len(packed))}
	data.Checksum.Type, data.Checksum.Value, _ = strings.Cut(store.Describe(packed).Digest, ":")
	data.Location.Href = fmt.Sprintf("repodata/%s-%s.%s.gz", data.Checksum.Value, kind, format)
	w.index.Data = append(w.index.Data, data)
	return w.Put(data.Location.Href, packed)
}

func timestamp() string { return strconv.FormatInt(signing.PGPDate().Unix(), 10) }

func (w *indexWriter) sign() error {
	w.index.Xmlns = namespace + "repo"
	w.index.Revision = timestamp()
	body, err := xml.MarshalIndent(w.index, "", "  ")
	if err != nil {
		return err
	}
	body = fmt.Appendf(nil, "%s%s\n", xml.Header, body)
	signature, err := w.signer.Sign(body)
	return errors.Join(err, w.Put(repomdPath, body), w.Put(repomdPath+".asc", signature))
}
