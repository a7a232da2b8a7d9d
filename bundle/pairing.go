package bundle

import (
	"cmp"
	"context"
	"errors"
	"io"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/spraycan/spraycan/bundle/internal/gzpatch"
	"github.com/spraycan/spraycan/bundle/internal/sketch"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
)

const (
	// minShared is the size from which a file or a layer may share code with others, as Go's programs do.
	minShared = 1 << 20
	// A source must add minShare of the new text, and a blob's own old version minOwnShare.
	minShare    = 0.05
	minOwnShare = 0.02
	// maxGrowth keeps a site from unpacking a huge blob for the sake of a small one.
	maxGrowth = 8
)

// pairing chooses the sources of a delta's patches by what their texts have in common.
type pairing struct {
	cache *store.Store
	// old has each blob's old versions.
	old map[manifests.Blob][]manifests.Blob
	// shared are the large files and layers, new and old. Of those, a site has the usable ones by now.
	shared map[manifests.Blob]*surveyed
	usable []*surveyed
}

// surveyed is a blob with a sketch of its text.
type surveyed struct {
	Source
	sketch sketch.Sketch
}

func (s *surveyed) textSize() int64 { return cmp.Or(s.Unpacked, s.Size) }

func newPairing(ctx context.Context, m *Manifest, contents Contents, cache *store.Store) (*pairing, error) {
	p := &pairing{cache: cache, old: contents.Patches, shared: map[manifests.Blob]*surveyed{}}
	var surveys errgroup.Group
	surveys.SetLimit(min(runtime.GOMAXPROCS(0), maxEncoders))
	share := func(blob manifests.Blob) {
		if p.shared[blob] != nil {
			return
		}
		s := &surveyed{Source: Source{Blob: blob}}
		p.shared[blob] = s
		surveys.Go(func() error { return p.survey(ctx, s) })
		if contents.Since.Has(blob) {
			p.usable = append(p.usable, s)
		}
	}
	for _, file := range m.namedFiles() {
		info := file.Kind.Info()
		if (info.PlainFile || info.Layered) && file.Size >= minShared && !contents.Since.Has(file.Blob) {
			share(file.Blob)
			for _, old := range p.old[file.Blob] {
				share(old)
			}
		}
	}
	return p, surveys.Wait()
}

// survey fills in s, and checks its blob's digest.
func (p *pairing) survey(ctx context.Context, s *surveyed) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	file, err := p.cache.Open(s.Digest)
	if err != nil {
		return err
	}
	defer file.Close()
	s.Unpacked, s.sketch, err = gzpatch.Survey(file, s.Size)
	return errors.Join(err, p.cache.Read(s.Blob, func(io.Reader) error { return nil }))
}

// surveyAll returns the surveys of blobs, and makes those that are not kept.
func (p *pairing) surveyAll(ctx context.Context, blobs []manifests.Blob) (all []*surveyed, err error) {
	for _, blob := range blobs {
		s := p.shared[blob]
		if s == nil {
			s = &surveyed{Source: Source{Blob: blob}}
			if err := p.survey(ctx, s); err != nil {
				return nil, err
			}
		}
		all = append(all, s)
	}
	return all, nil
}

// choose returns an entry's content, and the sources to try for it. Later entries may then use that content.
func (p *pairing) choose(ctx context.Context, entry Entry) (content Source, sources []Source, err error) {
	blob := entry.Content()
	// The binary has only its old version, as a site may pass over it.
	isShared := p.shared[blob] != nil && !entry.IsInstaller()
	if !isShared && len(p.old[blob]) == 0 {
		return Source{}, nil, nil
	}
	all, err := p.surveyAll(ctx, append([]manifests.Blob{blob}, p.old[blob]...))
	if err != nil {
		return Source{}, nil, err
	}
	c := choice{target: all[0]}
	if blob.Size < minShared { // To try costs little.
		c.take(all[1:], 0)
	} else {
		c.take(all[1:], minOwnShare)
	}
	if isShared {
		isHuge := func(s *surveyed) bool { return s.textSize() > maxGrowth*c.target.textSize() }
		others := slices.DeleteFunc(slices.Clone(p.usable), isHuge)
		for range maxSources - len(c.sources) {
			c.take(others, minShare)
		}
		p.usable = append(p.usable, c.target)
	}
	return c.target.Source, c.sources, nil
}

// choice is the sources that were chosen for one blob so far.
type choice struct {
	target   *surveyed
	sources  []Source
	sketches []sketch.Sketch
}

// take adds the candidate that has most of what the sources lack, if that is at least a share of the text.
func (c *choice) take(candidates []*surveyed, least float64) {
	var best *surveyed
	for _, candidate := range candidates {
		share := c.target.sketch.Share(candidate.sketch, c.sketches...)
		if share > least || share == least && best == nil {
			best = candidate
			least = share
		}
	}
	if best != nil {
		c.sources = append(c.sources, best.Source)
		c.sketches = append(c.sketches, best.sketch)
	}
}
