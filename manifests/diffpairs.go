package manifests

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/versions"
)

// named is an artifact with its name and version told apart.
type named struct {
	Artifact
	name, version string
}

func (n *named) pin() *Pin {
	if n == nil {
		return nil
	}
	pin := &Pin{Ref: n.Ref, Version: n.version, Platforms: n.Platforms, Blob: n.Blob, Signer: n.Signer}
	for _, attached := range n.Attachments() {
		pin.Attachments = append(pin.Attachments, attached.Digest)
	}
	return pin
}

func (n *named) sameAs(other *named) bool {
	return n.Ref == other.Ref && n.version == other.version && n.Signer == other.Signer &&
		slices.Equal(n.Platforms, other.Platforms) && slices.Equal(n.Blobs(), other.Blobs())
}

var (
	urlParts = regexp.MustCompile(`^(\w+://[^/]*)?(?s:(.*))$`)
	// Architectures come first, so that their digits are not taken for the start of a version.
	versionInPath = regexp.MustCompile(`(?:amd|arm|aarch|x86_|ppc)64|` +
		`(\b[0-9a-f]{40}\b|v?\d+(?:\.\d+)+(?:-(?:alpha|beta|rc)\.?\d*)?|\d{8,}|\bv\d+\b)`)
)

// identify tells an artifact's name from its version.
func identify(a Artifact) (name, version string) {
	if only := a.Kind.Info().OnlyName; only != "" {
		return only, a.Version
	}
	if reference := a.Reference(); reference.Name != "" {
		return reference.Name, cmp.Or(a.Version, reference.Version)
	}
	if a.Name != "" {
		return a.Name, a.Version
	}
	return splitVersion(a.Ref)
}

// splitVersion returns a URL with "*" for each version in its path, and the fullest of those versions.
func splitVersion(url string) (name, version string) {
	parts := urlParts.FindStringSubmatch(url)
	path := versionInPath.ReplaceAllStringFunc(parts[2], func(match string) string {
		isArchitecture := versionInPath.FindStringSubmatch(match)[1] == ""
		if isArchitecture {
			return match
		}
		// In /v2/tool-1.4.0.tgz, the first is that of an API.
		if version == "" || strings.Count(match, ".") > strings.Count(version, ".") {
			version = match
		}
		return "*"
	})
	return parts[1] + path, version
}

// pair is an artifact before and after. One side may be nil.
type pair struct{ old, next *named }

// latest returns the new side, or else the old one.
func (p pair) latest() *named { return cmp.Or(p.next, p.old) }

// pairUp puts each artifact into exactly one pair, and sorts the pairs.
func pairUp(old, next []Artifact) []pair {
	p := pairing{olds: newestFirst(old), nexts: newestFirst(next)}
	// The most similar go together first. Among the rest, the newest old one meets the newest new one.
	p.matchBy(func(n *named) string { return n.Ref })
	p.matchBy(func(n *named) string { return strings.Join(n.Platforms, " ") })
	p.matchBy(func(*named) string { return "" })
	for _, n := range p.olds {
		p.pairs = append(p.pairs, pair{old: n})
	}
	for _, n := range p.nexts {
		p.pairs = append(p.pairs, pair{next: n})
	}
	slices.SortStableFunc(p.pairs, func(first, second pair) int {
		a := first.latest()
		b := second.latest()
		return cmp.Or(
			cmp.Compare(a.Kind, b.Kind),
			cmp.Compare(a.name, b.name),
			slices.Compare(a.Platforms, b.Platforms),
		)
	})
	return p.pairs
}

// pairing has the pairs so far, and the artifacts of either lock that are in none yet.
type pairing struct {
	pairs       []pair
	olds, nexts []*named
}

// matchBy pairs the artifacts that have the same kind, set and name, and the same detail.
func (p *pairing) matchBy(detail func(*named) string) {
	type key struct {
		kind              Kind
		set, name, detail string
	}
	keyOf := func(n *named) key { return key{n.Kind, n.Set, n.name, detail(n)} }
	waiting := map[key][]*named{}
	for _, old := range p.olds {
		waiting[keyOf(old)] = append(waiting[keyOf(old)], old)
	}
	paired := map[*named]bool{}
	for _, next := range p.nexts {
		queue := waiting[keyOf(next)]
		if len(queue) == 0 {
			continue
		}
		old := queue[0]
		waiting[keyOf(next)] = queue[1:]
		p.pairs = append(p.pairs, pair{old, next})
		paired[old] = true
		paired[next] = true
	}
	isPaired := func(n *named) bool { return paired[n] }
	p.olds = slices.DeleteFunc(p.olds, isPaired)
	p.nexts = slices.DeleteFunc(p.nexts, isPaired)
}

func newestFirst(artifacts []Artifact) []*named {
	all := make([]*named, len(artifacts))
	for i, artifact := range artifacts {
		name, version := identify(artifact)
		all[i] = &named{artifact, name, version}
	}
	slices.SortStableFunc(all, func(a, b *named) int {
		return cmp.Or(versions.Compare(b.version, a.version), b.Compare(a.Need))
	})
	return all
}
