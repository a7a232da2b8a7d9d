package galaxy

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/tree"
)

// collectionInfo is what galaxy.yml and MANIFEST.json say of a collection.
type collectionInfo struct {
	Namespace    string            `json:"namespace"`
	Name         string            `json:"name"`
	Version      string            `json:"version"`
	Dependencies map[string]string `json:"dependencies"`
	BuildIgnore  []string          `json:"-" yaml:"build_ignore"`
	// Manifest is another way to choose the files, which is not followed.
	Manifest yaml.Node `json:"-"`
}

func (c collectionInfo) fullName() string { return c.Namespace + "." + c.Name }

// collectionManifest is MANIFEST.json.
type collectionManifest struct {
	Info   collectionInfo `json:"collection_info"`
	Files  listedFile     `json:"file_manifest_file"`
	Format int            `json:"format"`
}

// listedFile is an entry of FILES.json.
type listedFile struct {
	Name         string `json:"name"`
	Type         string `json:"ftype"`
	ChecksumType string `json:"chksum_type"`
	SHA256       string `json:"chksum_sha256"`
	Format       int    `json:"format"`
}

func isCollection(dir string) bool {
	return exists(filepath.Join(dir, "galaxy.yml")) || exists(filepath.Join(dir, "MANIFEST.json"))
}

// findCollections returns subdir if it is a collection, and else those of its directories that are.
func findCollections(dir, subdir string) ([]string, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	entries, err := fs.ReadDir(root.FS(), cmp.Or(subdir, "."))
	if err == nil && isCollection(filepath.Join(dir, subdir)) {
		return []string{subdir}, nil
	}
	var found []string
	for _, entry := range entries {
		if name := path.Join(subdir, entry.Name()); entry.IsDir() && isCollection(filepath.Join(dir, name)) {
			found = append(found, name)
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("there is no galaxy.yml or MANIFEST.json in /%s or directly below it", subdir)
	}
	return found, nil
}

func readManifest(dir string) (collectionInfo, error) {
	var manifest collectionManifest
	file, err := os.OpenInRoot(dir, "MANIFEST.json")
	if err != nil {
		return manifest.Info, errors.New("it has no MANIFEST.json, so it is not a built collection; " +
			"for sources, use `type: git` or `type: dir`")
	}
	defer file.Close()
	content, err := text.ReadAll(file, maxYAMLSize)
	err = cmp.Or(err, json.Unmarshal(content, &manifest))
	if err != nil {
		return manifest.Info, fmt.Errorf("MANIFEST.json: %w", err)
	}
	return manifest.Info, nil
}

// buildCollection packs a collection in a scratch tree as `ansible-galaxy collection build` would,
// but to the same bytes each time.
func buildCollection(cache *store.Store, dir, subdir string) (blob manifests.Blob, info collectionInfo, err error) {
	if _, err := findCollections(dir, subdir); err != nil {
		return blob, info, err
	}
	dir = filepath.Join(dir, subdir)
	content, err := readMeta(dir, "galaxy")
	err = cmp.Or(err, yaml.Unmarshal(content, &info))
	if err != nil {
		return blob, info, fmt.Errorf("galaxy.yml: %w", err)
	}
	var keep fileio.TarFilter
	if content == nil {
		info, err = readManifest(dir)
	} else {
		keep = info.filter()
		info.Version = cmp.Or(info.Version, anyVersion)
		err = writeManifests(dir, info, keep)
	}
	err = cmp.Or(checkLinks(dir, keep), err)
	if err != nil {
		return blob, info, err
	}
	blob, err = tree.FromDir(cache, dir, func(files fs.FS, name string, entry fs.DirEntry) bool {
		return keep == nil || keep(files, name, entry) || name == "MANIFEST.json" || name == "FILES.json"
	})
	return blob, info, err
}

// filter leaves out what a build does, by patterns in which "*" also matches "/".
func (c collectionInfo) filter() fileio.TarFilter {
	patterns := slices.Concat(c.BuildIgnore, []string{
		"MANIFEST.json", "FILES.json", "galaxy.yml", "galaxy.yaml", "*.pyc", "*.retry", "tests/output",
		c.Namespace + "-" + c.Name + "-*.tar.gz",
	})
	wildcards := strings.NewReplacer(`\*`, ".*", `\?`, ".", `\[!`, "[^", `\[`, "[", `\]`, "]")
	var ignored []*regexp.Regexp
	for _, pattern := range patterns {
		if compiled, err := regexp.Compile("^" + wildcards.Replace(regexp.QuoteMeta(pattern)) + "$"); err == nil {
			ignored = append(ignored, compiled)
		}
	}
	return func(_ fs.FS, name string, entry fs.DirEntry) bool {
		toolDirs := []string{"CVS", ".bzr", ".hg", ".svn", "__pycache__", ".tox"}
		if entry.IsDir() && slices.Contains(toolDirs, entry.Name()) {
			return false
		}
		return !slices.ContainsFunc(ignored, func(pattern *regexp.Regexp) bool { return pattern.MatchString(name) })
	}
}

// eachFile visits the files and links that keep, if given, accepts.
func eachFile(root *os.Root, keep fileio.TarFilter, visit func(name string, entry fs.DirEntry) error) error {
	return fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		switch wanted := keep == nil || keep(root.FS(), name, entry); {
		case entry.IsDir() && !wanted:
			return fs.SkipDir
		case entry.IsDir() || !wanted:
			return nil
		}
		return visit(name, entry)
	})
}

// checkLinks refuses a link to something outside dir, which would not be there on the site.
func checkLinks(dir string, keep fileio.TarFilter) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return eachFile(root, keep, func(name string, entry fs.DirEntry) error {
		if entry.Type() != fs.ModeSymlink {
			return nil
		}
		if _, err := root.Stat(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s is a link that leads outside it; replace the link with a copy", name)
		}
		return nil
	})
}

func writeManifests(dir string, info collectionInfo, keep fileio.TarFilter) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	listing := struct {
		Files  []listedFile `json:"files"`
		Format int          `json:"format"`
	}{[]listedFile{{Name: ".", Type: "dir", Format: 1}}, 1}
	err = eachFile(root, keep, func(name string, _ fs.DirEntry) error {
		listed, err := listFile(root, name)
		if errors.Is(err, fs.ErrNotExist) { // a dangling link
			return nil
		}
		listing.Files = append(listing.Files, listed)
		return err
	})
	if err != nil {
		return err
	}
	if info.Dependencies == nil {
		info.Dependencies = map[string]string{}
	}
	files, _ := json.Marshal(listing) // strings and numbers always encode
	listed := listedFile{"FILES.json", "file", "sha256", fmt.Sprintf("%x", sha256.Sum256(files)), 1}
	manifest, _ := json.Marshal(collectionManifest{info, listed, 1})
	return errors.Join(root.WriteFile("FILES.json", files, 0o644), root.WriteFile("MANIFEST.json", manifest, 0o644))
}

func listFile(root *os.Root, name string) (listedFile, error) {
	file, err := root.Open(name)
	if err != nil {
		return listedFile{}, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || info.IsDir() {
		return listedFile{Name: name, Type: "dir", Format: 1}, err
	}
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return listedFile{name, "file", "sha256", fmt.Sprintf("%x", sum.Sum(nil)), 1}, err
}
