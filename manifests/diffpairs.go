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
	return &Pin{Ref: n.Ref, Version: n.version, Platforms: n.Platforms, Blob: n.Blob}
}

func (n *named) sameAs(other *named) bool {
	return n.Ref == other.Ref && n.version == other.version &&
		slices.Equal(n.Platforms, other.Platforms) && slices.Equal(n.Blobs(), other.Blobs())
}

var (
	urlParts = regexp.MustCompile(`^(\w+://[^/]*)?(?s:(.*))$`)
	// Architectures come first, so that their digits are not taken for the start of a version.
	versionInPath = regexp.MustCompile(`(?:amd|arm|aarch|x86_|ppc)64|(\b[0-9a-f]{40}\b|v?\d+(?:\.\d+)+(?:-(?:alpha|beta|rc)\.?\d*)?|\d{8,}|\bv\d+\b)`)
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
	parts := urlParts.FindStringSubmatch(a.Ref)
	return parts[1] + versionInPath.ReplaceAllStringFunc(parts[2], func(match string) string {
		if versionInPath.FindStringSubmatch(match)[1] == "" {
			return match
		}
		// The fullest one counts: in /v2/tool-1.4.0.tgz, the first is that of an API.
		if strings.Count(match, ".") > strings.Count(version, ".") || version == "" {
			version = match
		}
		return "*"
	}), version
}

// pair is an artifact before and after. One side may be nil.
type pair struct{ old, next *named }

// pairUp puts each artifact into exactly one pair, and sorts the pairs.
func pairUp(old, next []Artifact) (pairs []pair) {
	type key struct {
		kind            Kind
		set, name, more string
	}
	olds, nexts := newestFirst(old), newestFirst(next)
	// The likest go together first. Among the rest, the newest old one meets the newest new one.
	for _, likeness := range []func(*named) string{
		func(n *named) string { return n.Ref },
		func(n *named) string { return strings.Join(n.Platforms, " ") },
		func(*named) string { return "" },
	} {
		keyOf := func(n *named) key { return key{n.Kind, n.Set, n.name, likeness(n)} }
		waiting, taken := map[key][]*named{}, map[*named]bool{}
		for _, n := range olds {
			waiting[keyOf(n)] = append(waiting[keyOf(n)], n)
		}
		for _, n := range nexts {
			if queue := waiting[keyOf(n)]; len(queue) > 0 {
				pairs, waiting[keyOf(n)] = append(pairs, pair{queue[0], n}), queue[1:]
				taken[queue[0]], taken[n] = true, true
			}
		}
		isTaken := func(n *named) bool { return taken[n] }
		olds, nexts = slices.DeleteFunc(olds, isTaken), slices.DeleteFunc(nexts, isTaken)
	}
	for _, n := range olds {
		pairs = append(pairs, pair{old: n})
	}
	for _, n := range nexts {
		pairs = append(pairs, pair{next: n})
	}
	slices.SortStableFunc(pairs, func(p, q pair) int {
		a, b := cmp.Or(p.next, p.old), cmp.Or(q.next, q.old)
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.name, b.name), slices.Compare(a.Platforms, b.Platforms))
	})
	return pairs
}

func newestFirst(artifacts []Artifact) []*named {
	all := make([]*named, len(artifacts))
	for i, artifact := range artifacts {
		all[i] = &named{Artifact: artifact}
		all[i].name, all[i].version = identify(artifact)
	}
	slices.SortStableFunc(all, func(a, b *named) int { return cmp.Or(versions.Compare(b.version, a.version), b.Compare(a.Need)) })
	return all
}
