package site

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spraycan/spraycan/internal/atomicfile"
	"github.com/spraycan/spraycan/internal/ref"
	"github.com/spraycan/spraycan/manifests"
)

const (
	missesFile = "misses/misses.json"
	maxMisses  = 1000
	maxMissRef = 1024
)

// KindPath is the kind of a miss that no spec line names, such as a repository's index.
const KindPath manifests.Kind = "path"

// Miss is something that clients asked for and the site did not have.
type Miss struct {
	Kind manifests.Kind `json:"kind"`
	// Ref is an upstream URL, an image reference, a package's name or a path of the site.
	Ref string `json:"ref"`
	// Platform is set when the site has the index of the image Of, but not this manifest in it.
	Platform string `json:"platform,omitempty"`
	Of       string `json:"of,omitempty"`
	// Path is what was last asked for, if that lies in a bundle's repositories.
	Path string `json:"path,omitempty"`

	Count  int       `json:"count"`
	First  time.Time `json:"first"`
	Last   time.Time `json:"last"`
	Client string    `json:"client"` // the last one's address
}

// Misses returns what was last asked for at or after since and is still absent, by kind and ref.
func (s *Site) Misses(since time.Time) ([]Miss, error) {
	bundles, _ := s.Bundles() // what a damaged bundle holds is still absent
	return s.MissesOf(bundles, since)
}

// MissesOf is [Site.Misses] for a caller that has read the bundles already.
func (s *Site) MissesOf(bundles Bundles, since time.Time) ([]Miss, error) {
	misses, err := s.readMisses()
	misses = slices.DeleteFunc(misses, func(m Miss) bool { return m.Last.Before(since) || bundles.satisfy(m) })
	slices.SortFunc(misses, func(a, b Miss) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Ref, b.Ref)) })
	return misses, err
}

// RecordMisses counts one request for each miss, made at its Last. Past 1000 different ones, those
// asked for longest ago are forgotten. Calls must not overlap.
func (s *Site) RecordMisses(requests []Miss) error {
	misses, _ := s.readMisses() // a damaged list starts again
	for _, miss := range requests {
		if len(miss.Ref) > maxMissRef || len(miss.Path) > maxMissRef {
			continue
		}
		miss.Ref, miss.Count, miss.First = strings.ToValidUTF8(miss.Ref, "\uFFFD"), 1, miss.Last
		if i := slices.IndexFunc(misses, func(m Miss) bool { return m.Kind == miss.Kind && m.Ref == miss.Ref }); i >= 0 {
			miss.Count, miss.First = misses[i].Count+1, misses[i].First
			misses = slices.Delete(misses, i, i+1)
		}
		misses = append(misses, miss)
	}
	data, err := json.Marshal(misses[max(0, len(misses)-maxMisses):])
	if err != nil {
		return err
	}
	return atomicfile.WriteFile(s.path(missesFile), data, 0o644)
}

func (s *Site) readMisses() ([]Miss, error) {
	misses := []Miss{}
	data, err := os.ReadFile(s.path(missesFile))
	if errors.Is(err, fs.ErrNotExist) {
		return misses, nil
	} else if err != nil {
		return misses, err
	}
	if err := json.Unmarshal(data, &misses); err != nil {
		return []Miss{}, fmt.Errorf("%s is damaged: %w; remove it", s.path(missesFile), err)
	}
	return misses, nil
}

// satisfy reports whether the bundles now have what was missed.
func (bs Bundles) satisfy(miss Miss) bool {
	switch miss.Kind {
	case manifests.KindImage:
		return bs.hasImage(miss.Ref)
	case manifests.KindFile:
		key, _ := ref.FilePath(miss.Ref)
		_, ok := bs.File(key)
		return ok
	}
	// A bundle's repositories never change, so the thing arrives with another of that name.
	parts := strings.SplitN(strings.TrimPrefix(miss.Path, "/bundles/"), "/", 3)
	return slices.ContainsFunc(bs, func(b *Bundle) bool {
		if len(parts) < 3 || b.Name != parts[0] {
			return miss.Path == "/bundles/"+b.ID()
		}
		_, isFile := b.Paths[parts[2]]
		_, isDir := b.Paths[strings.TrimSuffix(parts[2], "/")+"/index.html"]
		return isFile || isDir
	})
}
