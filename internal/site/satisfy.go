package site

import (
	"slices"
	"strings"
	"time"

	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/site/misses"
	"github.com/spraycan/spraycan/manifests"
)

// Misses returns what was last requested at or after since and is still absent, by kind and ref.
func (s *Site) Misses(since time.Time) ([]misses.Miss, error) {
	bundles, _ := s.Bundles() // What a damaged bundle holds is still absent.
	table, err := misses.Read(s.ServiceDir())
	return table.Open(bundles.Satisfy, since), err
}

// SpecLines returns the YAML that adds misses to the spec of the bundle that was installed last.
func (s *Site) SpecLines(missed []misses.Miss) string {
	var nodes []manifests.Node
	if last, err := s.Find(""); err == nil {
		nodes = last.Lock.Nodes
	}
	return misses.SpecLines(missed, nodes)
}

// Satisfy reports whether the bundles have what was missed.
func (bs Bundles) Satisfy(miss misses.Miss) bool {
	switch miss.Kind {
	case manifests.KindImage:
		return bs.hasImage(miss.Ref)
	case manifests.KindFile:
		key, _ := layout.FilePath(miss.Ref)
		_, ok := bs.File(key)
		return ok || bs.gainedFileLike(key, miss.Last)
	}
	return bs.hasPath(miss.Path)
}

// hasImage reports whether a bundle has an image. A name with no tag stands for any tag.
func (bs Bundles) hasImage(name string) bool {
	image, err := layout.ParseImage(name)
	if err != nil {
		return false
	}
	return slices.ContainsFunc(bs, func(b *Bundle) bool {
		repository, known := b.Images[image.Name()]
		hasVersion := repository.Manifests[image.Digest] != "" || repository.Tags[image.Tag] != ""
		return known && (name == image.Name() || hasVersion)
	})
}

// hasPath reports whether the bundles have a bundle's path, or a file below it. A bundle's repositories
// never change, so a missing file arrives with another bundle of that name.
func (bs Bundles) hasPath(path string) bool {
	id, file, _ := layout.CutBundlePath(path)
	if file == "" {
		return bs.Get(id) != nil
	}
	name, _, _ := layout.ParseBundleID(id)
	return slices.ContainsFunc(bs, func(b *Bundle) bool {
		_, isFile := b.Paths[file]
		_, isDir := b.Paths[strings.TrimSuffix(file, "/")+"/"+layout.DirectoryPage]
		return b.Name == name && (isFile || isDir)
	})
}

// gainedFileLike reports whether a bundle that was installed after a time has a file whose key,
// once redacted, is this one. The miss itself no longer tells which file was meant.
func (bs Bundles) gainedFileLike(key string, after time.Time) bool {
	path, _, hasQuery := strings.Cut(key, "?")
	if !hasQuery {
		return false
	}
	for _, b := range bs {
		if !b.Installed.After(after) {
			continue
		}
		for other := range b.Files {
			if strings.HasPrefix(other, path) && misses.RedactQuery(other) == key {
				return true
			}
		}
	}
	return false
}
