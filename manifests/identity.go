package manifests

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Equal reports whether two locks pin the same things, whatever their Sequence, Installer, reasons and comments.
func (l *Lock) Equal(other *Lock) bool {
	aligned := *other
	aligned.Sequence = l.Sequence
	return l.Digest() == aligned.Digest()
}

// Digest is the lock's identity. It is the same for two locks just if they are Equal and have one Sequence.
func (l *Lock) Digest() string { return l.withoutReasons().textDigest() }

// HasDigest reports whether a digest that a site has recorded is this lock's. The records of v0.1.0
// cover the reasons and comments too, and those before v0.3.0 lack the fields that came with it.
func (l *Lock) HasDigest(recorded string) bool {
	if recorded == l.Digest() {
		return true
	}
	old := l.asOlderVersionsRead()
	return recorded == old.Digest() || recorded == old.textDigest()
}

// asOlderVersionsRead returns a copy without the fields that v0.2.0 does not know.
func (l *Lock) asOlderVersionsRead() *Lock {
	old := *l
	old.Signatures = ""
	old.Planner = 0
	old.Nodes = edited(l.Nodes, func(n *Node) { n.Surveyed = nil })
	old.Artifacts = edited(l.Artifacts, func(a *Artifact) {
		a.Local = false
		*a = Artifact{
			Need: a.Need, Blob: a.Blob, Set: a.Set, Name: a.Name, Version: a.Version, Commit: a.Commit,
			Metadata: a.Metadata, MediaType: a.MediaType,
			Parts: edited(a.Parts, func(p *Part) { *p = Part{Blob: p.Blob, MediaType: p.MediaType, Manifest: p.Manifest} }),
		}
	})
	return &old
}

// SameText reports whether two locks have the same file.
func (l *Lock) SameText(other *Lock) bool {
	return l.Installer == other.Installer && l.PredatesGaps() == other.PredatesGaps() &&
		l.textDigest() == other.textDigest()
}

// textDigest covers the lock's file, but for the installer and an empty list of waivers.
func (l *Lock) textDigest() string {
	pinned := *l
	pinned.Installer = ""
	if len(pinned.Waive) == 0 {
		pinned.Waive = nil
	}
	sum := sha256.New()
	_ = pinned.Write(sum) // as in Marshal
	return fmt.Sprintf("sha256:%x", sum.Sum(nil))
}

// withoutReasons returns a copy that lacks the reasons, the comments and the notes.
func (l *Lock) withoutReasons() *Lock {
	bare := *l
	bare.Gaps = nil
	bare.Vars = withoutComments(l.Vars)
	bare.Signatures = ""
	bare.Planner = 0
	bare.Artifacts = edited(l.Artifacts, func(a *Artifact) {
		a.Why = ""
		a.Licenses = nil
		a.InIndex = false
	})
	bare.Exclude = edited(l.Exclude, func(e *Exclusion) { e.Reason = "" })
	bare.Accept = edited(l.Accept, func(a *Acceptance) { a.Reason = "" })
	bare.Waive = edited(l.Waive, func(w *Waiver) { w.Reason = "" })
	slices.SortFunc(bare.Waive, func(a, b Waiver) int { return strings.Compare(a.Gap, b.Gap) })
	return &bare
}

// edited returns a copy of items, with edit applied to each.
func edited[T any](items []T, edit func(*T)) []T {
	copied := slices.Clone(items)
	for i := range copied {
		edit(&copied[i])
	}
	return copied
}

func withoutComments(vars Vars) Vars {
	var document yaml.Node
	err := yaml.Unmarshal([]byte(vars), &document)
	if err != nil || len(document.Content) == 0 {
		return vars
	}
	dropComments(&document)
	var bare Vars
	if err := bare.UnmarshalYAML(document.Content[0]); err != nil {
		return vars
	}
	return bare
}

func dropComments(node *yaml.Node) {
	node.HeadComment = ""
	node.LineComment = ""
	node.FootComment = ""
	for _, child := range node.Content {
		dropComments(child)
	}
}
