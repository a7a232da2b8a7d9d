package site

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/manifests"
)

const (
	missesFile = "misses/misses.json"
	// journalFile has a line for each miss that has changed since missesFile was written.
	journalFile       = "misses/journal.jsonl"
	maxMissesFileSize = 16 << 20
	maxMissRef        = 1024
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
	// FirstClient is set once a second client has asked.
	FirstClient string `json:"firstClient,omitempty"`
}

// Owner is the client that asked first.
func (m Miss) Owner() string { return cmp.Or(m.FirstClient, m.Client) }

// Redacted returns the miss without the credentials that its URL may have.
func (m Miss) Redacted() Miss {
	m.Ref = strings.ToValidUTF8(m.Ref, "\uFFFD")
	if m.Kind == manifests.KindFile {
		m.Ref = redactQueryIn(secret.WithoutCredentials(m.Ref))
	}
	return m
}

func redactQueryIn(url string) string {
	address, query, _ := strings.Cut(url, "?")
	if query == "" {
		return url
	}
	return address + "?" + secret.RedactQuery(query)
}

// Misses returns what was last asked for at or after since and is still absent, by kind and ref.
func (s *Site) Misses(since time.Time) ([]Miss, error) {
	bundles, _ := s.Bundles() // what a damaged bundle holds is still absent
	table, err := s.readMisses()
	return table.absent(bundles, since), err
}

// readMisses returns what it can read, even with an error. It reads the journal first, as a server
// removes that once it has written the list.
func (s *Site) readMisses() (*missTable, error) {
	journal, journalErr := s.readMissesFile(journalFile)
	list, err := s.readMissesFile(missesFile)
	var saved []Miss
	if list != nil {
		if err = json.Unmarshal(list, &saved); err != nil {
			err = fmt.Errorf("%s is damaged: %w; remove it", s.path(missesFile), err)
		}
	}
	table := newMissTable()
	for _, miss := range saved {
		table.restore(miss)
	}
	for line := range bytes.Lines(journal) {
		var miss Miss
		if json.Unmarshal(line, &miss) == nil { // The last line may be half written.
			table.replay(miss)
		}
	}
	return table, errors.Join(journalErr, err)
}

// readMissesFile returns nil for a file that does not exist.
func (s *Site) readMissesFile(name string) ([]byte, error) {
	data, err := readRegular(s.path(name), maxMissesFileSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

// redactMisses writes the list again if it has credentials, which v0.1.0 recorded under some names.
func (s *Site) redactMisses() error {
	table, _ := s.readMisses() // Status reports a list that cannot be read.
	if !table.redacted {
		return nil
	}
	_, err := s.writeMisses(table)
	return err
}

// satisfy reports whether the bundles now have what was missed.
func (bs Bundles) satisfy(miss Miss) bool {
	switch miss.Kind {
	case manifests.KindImage:
		return bs.hasImage(miss.Ref)
	case manifests.KindFile:
		key, _ := layout.FilePath(miss.Ref)
		_, ok := bs.File(key)
		return ok || bs.gainedFileLike(key, miss.Last)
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

// gainedFileLike reports whether a bundle that was installed after a time has a file whose key,
// once redacted, is this one. The miss itself no longer tells which file was meant.
func (bs Bundles) gainedFileLike(key string, after time.Time) bool {
	path, _, hasQuery := strings.Cut(key, "?")
	for _, b := range bs {
		if !hasQuery || !b.Installed.After(after) {
			continue
		}
		for other := range b.Files {
			if strings.HasPrefix(other, path) && redactQueryIn(other) == key {
				return true
			}
		}
	}
	return false
}
