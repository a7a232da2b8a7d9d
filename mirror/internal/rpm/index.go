package rpm

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/pgp"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/keyring"
)

const namespace = "http://linux.duke.edu/metadata/"

// Index returns the paths of a signed repository for each OS, "rpm/<os>/", with the vendors' keys
// as its keys.asc, and the signer's key as "rpm/key.asc". The indexes go into the cache. It refuses
// a cached package that those keys do not vouch for, as a node would.
func Index(packages []manifests.Artifact, cache *store.Store, signer bundle.IndexSigner) (map[string]manifests.Blob, error) {
	byOS := map[string][]manifests.Artifact{}
	for _, artifact := range packages {
		for _, platform := range artifact.Platforms {
			os, _, _ := strings.Cut(platform, "/")
			byOS[os] = append(byOS[os], artifact)
		}
	}
	paths := map[string]manifests.Blob{}
	if len(byOS) == 0 {
		return paths, nil
	}
	key, err := signer.Public()
	if err != nil {
		return nil, err
	}
	paths["rpm/key.asc"], err = cache.PutBytes(key)
	for _, os := range slices.Sorted(maps.Keys(byOS)) {
		w := indexWriter{cache: cache, root: "rpm/" + os + "/", paths: paths}
		err = errors.Join(err, w.write(byOS[os], signer))
	}
	return paths, err
}

var unsafeInPath = regexp.MustCompile(`[^A-Za-z0-9._-]`)

// servedAs returns p as our repository lists it. The digest in its path keeps apart two files of
// one name, such as a noarch package that each architecture has built for itself.
func (p *pkg) servedAs(blob manifests.Blob) *pkg {
	served := *p
	served.hash, served.checksum, _ = strings.Cut(blob.Digest, ":")
	file := fmt.Sprintf("%s-%s-%s.%s.rpm", p.name, p.evr.version, p.evr.release, p.arch)
	served.location = fmt.Sprintf("Packages/%.12s/%s", served.checksum, unsafeInPath.ReplaceAllString(file, "_"))
	served.size = blob.Size
	return &served
}

// indexWriter writes the repository of one OS.
type indexWriter struct {
	cache *store.Store
	root  string
	paths map[string]manifests.Blob
	index repomd
}

func (w *indexWriter) write(artifacts []manifests.Artifact, signer bundle.IndexSigner) error {
	slices.SortStableFunc(artifacts, func(a, b manifests.Artifact) int { return a.Compare(b.Need) })
	var keys, modules strings.Builder
	var files []manifests.Artifact
	for i, artifact := range artifacts {
		switch {
		case strings.HasPrefix(artifact.Ref, "http"):
			files = append(files, artifact)
		case i > 0 && artifact.Ref == artifacts[i-1].Ref: // each architecture has brought it
		case strings.HasPrefix(artifact.Ref, refKey):
			keys.WriteString(artifact.Metadata)
		default:
			modules.WriteString(artifact.Metadata)
		}
	}
	packages, err := w.addPackages(files, keys.String())
	if err != nil {
		return err
	}
	err = errors.Join(w.put("keys.asc", []byte(keys.String())), w.addLists(packages))
	if modules.Len() > 0 {
		err = errors.Join(err, w.addIndex("modules", "yaml", modules.String()))
	}
	return errors.Join(err, w.sign(signer))
}

func (w *indexWriter) addPackages(files []manifests.Artifact, armoredKeys string) ([]*pkg, error) {
	keys, err := keyring.Parse([]byte(armoredKeys))
	if err != nil {
		return nil, fmt.Errorf("%skeys.asc: %w; the lock must keep its %s entries", w.root, err, refKey)
	}
	var packages []*pkg
	var problems []error
	for _, file := range files {
		listed, err := readPrimary(strings.NewReader("<metadata>" + file.Metadata + "</metadata>"))
		if err != nil || len(listed) != 1 {
			problems = append(problems, fmt.Errorf("%s: its metadata in the lock is damaged; run `spraycan refresh`", file.Ref))
			continue
		}
		p := listed[0].servedAs(file.Blob)
		if _, done := w.paths[w.root+p.location]; done {
			continue
		}
		packages, w.paths[w.root+p.location] = append(packages, p), file.Blob
		if w.cache.Has(file.Blob) {
			problems = append(problems, verifyCached(w.cache, file.Blob, file.Ref, keys))
		}
	}
	return packages, errors.Join(problems...)
}

func (w *indexWriter) addLists(packages []*pkg) error {
	var primary, filelists strings.Builder
	fmt.Fprintf(&primary, "%s<metadata xmlns='%scommon' xmlns:rpm='%[2]srpm' packages='%d'>\n", xml.Header, namespace, len(packages))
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

// addIndex uses gzip, which every yum and dnf reads.
func (w *indexWriter) addIndex(kind, format, content string) error {
	blob, err := w.cache.Write(func(out io.Writer) error {
		packed := gzip.NewWriter(out)
		_, err := io.WriteString(packed, content)
		return errors.Join(err, packed.Close())
	})
	if err != nil {
		return err
	}
	data := repomdData{Type: kind, Timestamp: timestamp(), Size: blob.Size}
	data.Checksum.Type, data.Checksum.Value, _ = strings.Cut(blob.Digest, ":")
	data.Location.Href = fmt.Sprintf("repodata/%s-%s.%s.gz", data.Checksum.Value, kind, format)
	w.index.Data, w.paths[w.root+data.Location.Href] = append(w.index.Data, data), blob
	return nil
}

func timestamp() string { return strconv.FormatInt(pgp.Date().Unix(), 10) }

func (w *indexWriter) sign(signer bundle.IndexSigner) error {
	w.index.Xmlns, w.index.Revision = namespace+"repo", timestamp()
	body, err := xml.MarshalIndent(w.index, "", "  ")
	if err != nil {
		return err
	}
	body = fmt.Appendf(nil, "%s%s\n", xml.Header, body)
	signature, err := signer.Sign(body)
	return errors.Join(err, w.put(repomdPath, body), w.put(repomdPath+".asc", signature))
}

func (w *indexWriter) put(path string, content []byte) (err error) {
	w.paths[w.root+path], err = w.cache.PutBytes(content)
	return err
}
