package chart

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/secret/localtree"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/internal/yamlfile"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/filetype"
	"github.com/spraycan/spraycan/mirror/internal/local"
)

const (
	descriptionFile = "Chart.yaml"
	subchartsDir    = "charts"
	maxNesting      = 16
)

// ErrWithheld says that a chart was not packed, as it holds a secret. A gap says which.
var ErrWithheld = errors.New("it holds a secret")

// Local is a chart on the builder's disk: a directory, or an archive from `helm package`.
type Local struct {
	Path          string
	Name, Version string
	// archive is nil for a directory.
	archive []byte
}

// OpenLocal reads a chart's name and version.
func OpenLocal(location string) (*Local, error) {
	chart := &Local{Path: location}
	description, err := chart.readDescription()
	if err != nil {
		return nil, err
	}
	var about metadata
	if err := parseYAML(description, &about); err != nil {
		return nil, fmt.Errorf("its %s: %w", descriptionFile, err)
	}
	if about.Name == "" || about.Version == "" {
		return nil, fmt.Errorf("its %s has no name or no version", descriptionFile)
	}
	chart.Name = about.Name
	chart.Version = about.Version
	// Both become parts of paths and tags.
	_, err = manifests.ParseChart(manifests.LocalRepo + " " + about.Name + " " + about.Version)
	return chart, err
}

func parseYAML[T any](data []byte, into *T) error {
	if err := yamlfile.Size(data); err != nil {
		return err
	}
	return yaml.Unmarshal(data, into)
}

func (c *Local) readDescription() ([]byte, error) {
	if info, err := os.Stat(c.Path); err == nil && info.IsDir() {
		data, err := text.ReadFile(filepath.Join(c.Path, descriptionFile), maxMetadataSize)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("it has no %s; give the directory that holds that file", descriptionFile)
		}
		return data, err
	}
	err := local.Read(c.Path, func(content *io.SectionReader) (err error) {
		if err := filetype.CheckNoPointer(content); err != nil {
			return err
		}
		c.archive, err = text.ReadAll(content, MaxArchiveSize)
		return err
	})
	if err != nil {
		return nil, err
	}
	data, err := chartFile(c.archive)
	if err != nil && !errors.Is(err, errTooLarge) {
		return nil, fmt.Errorf("it is not a whole chart archive (%w); write one with `helm package`", err)
	}
	return data, err
}

// Packer packs one chart.
type Packer struct {
	*Puller
	// Screen is for this chart alone.
	Screen *localtree.Screen
	// Earlier is the Metadata that the lock has for the chart. The dependencies in it do not move.
	Earlier string
	// Offline, if set, is the error for a dependency that the cache lacks.
	Offline error

	files map[string][]byte
	size  int
	// dependencies are the lines of the new Metadata.
	dependencies []string
}

// Pack puts a chart into the cache, and returns all of its artifact but the need. An archive stays as it is.
// A directory is packed with its dependencies, so that the same files give the same bytes anywhere.
func (p *Packer) Pack(ctx context.Context, chart *Local) (artifact manifests.Artifact, err error) {
	subject := localtree.Subject("chart/" + chart.Name)
	p.files = map[string][]byte{}
	if chart.archive != nil {
		err = p.searchArchive(chart.archive, subject)
	} else {
		err = p.addDirectory(ctx, chart, chart.Name, subject)
	}
	if err == nil && p.Screen.Withheld() > 0 {
		err = ErrWithheld
	}
	if err != nil {
		return artifact, err
	}
	cache := p.client.Cache
	if chart.archive != nil {
		artifact.Blob, err = cache.PutBytes(chart.archive)
	} else {
		artifact.Blob, err = cache.Write(func(w io.Writer) error { return local.Gzip(w, p.writeTar) })
	}
	if err != nil {
		return artifact, err
	}
	artifact.Name = chart.Name
	artifact.Version = chart.Version
	slices.Sort(p.dependencies)
	artifact.Metadata = strings.Join(slices.Compact(p.dependencies), "")
	artifact.Parts, err = wrapAsOCI(cache, artifact.Blob)
	return artifact, err
}

// searchArchive looks for secrets in the files of a packed chart. Its subcharts are mostly other people's,
// so of those only whole files count.
func (p *Packer) searchArchive(archive []byte, subject localtree.Subject) error {
	unpacked, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return err
	}
	files := tar.NewReader(unpacked)
	for {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if !filepath.IsLocal(header.Name) {
			return fmt.Errorf("its path %q leads outside the archive, so helm would refuse it", header.Name)
		}
		data, err := io.ReadAll(files)
		_, name, _ := strings.Cut(path.Clean(header.Name), "/")
		if err == nil && strings.HasPrefix(name, subchartsDir+"/") {
			err = p.Screen.WholeFile(subject, name, data)
		} else if err == nil {
			_, err = p.Screen.File(subject, name, data)
		}
		if err != nil {
			return err
		}
	}
}

// alwaysRead matches the files that helm reads without being told their names.
var alwaysRead = regexp.MustCompile(
	`^(Chart\.yaml|values\.yaml|values\.schema\.json|requirements\.yaml|templates|crds)(/|$)`)

// addDirectory adds a chart's files, and its dependencies, below a directory of the archive.
func (p *Packer) addDirectory(ctx context.Context, chart *Local, top string, subject localtree.Subject) error {
	if strings.Count(top, "/") > 2*maxNesting {
		return fmt.Errorf("its dependencies nest past the limit of %d; does a chart depend on itself?", maxNesting)
	}
	rules, err := readIgnoreRules(chart.Path)
	if err != nil {
		return err
	}
	files := chartFiles{FS: os.DirFS(chart.Path), rules: rules}
	keep, _, err := p.Screen.Filter(localtree.Tree{
		Dir: chart.Path, Files: files, Subject: subject,
		Rules: localtree.Rules{
			Uses:      func(fs.FS, string, fs.DirEntry) bool { return true },
			Elsewhere: func(name string) bool { return name == subchartsDir },
			Needs:     alwaysRead.MatchString, Scripted: true,
		},
	})
	if err != nil {
		return err
	}
	err = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && !keep(files, name, entry):
			return fs.SkipDir
		case entry.IsDir() || !keep(files, name, entry):
			return nil
		}
		return local.Read(filepath.Join(chart.Path, name), func(content *io.SectionReader) error {
			data, err := io.ReadAll(io.LimitReader(content, MaxArchiveSize+1))
			return errors.Join(err, p.add(path.Join(top, name), data))
		})
	})
	if err != nil {
		return err
	}
	return p.addDependencies(ctx, parent{chart, files, top, subject})
}

func (p *Packer) add(name string, data []byte) error {
	p.files[name] = data
	p.size += len(data)
	if p.size > MaxArchiveSize {
		return fmt.Errorf("%w, at %s; list what helm does not need in .helmignore", errTooLarge, name)
	}
	return nil
}

func (p *Packer) writeTar(w io.Writer) error {
	out := tar.NewWriter(w)
	for _, name := range slices.Sorted(maps.Keys(p.files)) {
		data := p.files[name]
		header := &tar.Header{
			Name: name, Size: int64(len(data)), Mode: 0o644, Format: tar.FormatGNU, ModTime: time.Unix(0, 0),
		}
		if err := out.WriteHeader(header); err != nil {
			return err
		}
		if _, err := out.Write(data); err != nil {
			return err
		}
	}
	return out.Close()
}

// chartFiles lists a directory as helm does: with links followed, and without what .helmignore names.
type chartFiles struct {
	fs.FS
	rules ignoreRules
}

func (c chartFiles) ReadDir(dir string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(c.FS, dir)
	var listed []fs.DirEntry
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		info, err := fs.Stat(c.FS, name)
		switch {
		case c.rules.ignores(name, err == nil && info.IsDir()):
		case err != nil:
			return nil, err
		case c.isAbove(info, name):
			return nil, fmt.Errorf("%s is a link to a directory above it; remove it", name)
		default:
			listed = append(listed, fs.FileInfoToDirEntry(info))
		}
	}
	return listed, err
}

func (c chartFiles) isAbove(info fs.FileInfo, name string) bool {
	for info.IsDir() && name != "." {
		name = path.Dir(name)
		if above, err := fs.Stat(c.FS, name); err == nil && os.SameFile(above, info) {
			return true
		}
	}
	return false
}
