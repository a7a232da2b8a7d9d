package manifests

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/versions"
)

// Diff is the way from one lock to another. Get one from [Compare].
type Diff struct {
	// From and To are like "prod/3". From is empty before the first lock.
	From     string    `json:"from"`
	To       string    `json:"to"`
	Settings []Setting `json:"settings"`
	Added    []Change  `json:"added"`
	Changed  []Change  `json:"changed"`
	Removed  []Change  `json:"removed"`
	// Unchanged counts the artifacts that both locks pin alike.
	Unchanged int `json:"unchanged"`
	// Carry is the size of the distinct blobs that the old lock lacks, before compression and
	// patches, and Total that of all the new lock's. Both count addons.
	Carry int64  `json:"carry"`
	Total int64  `json:"total"`
	Jumps []Jump `json:"jumps"`
}

// Change is one artifact that is added (it has no Old), removed (no New) or changed.
type Change struct {
	Kind Kind `json:"kind"`
	// Name is the same for all versions. In that of a file, "*" stands for the version.
	Name string `json:"name"`
	Old  *Pin   `json:"old,omitempty"`
	New  *Pin   `json:"new,omitempty"`
	// Carry is this change's share of [Diff.Carry]. A shared blob counts once.
	Carry int64 `json:"carry"`
}

// Pin is one side of a change.
type Pin struct {
	Ref       string   `json:"ref"`
	Version   string   `json:"version,omitempty"`
	Platforms []string `json:"platforms,omitempty"`
	Blob
	// Attachments are the digests of an image's signatures and other referrers.
	Attachments []string `json:"attachments,omitempty"`
	Signer      Signer   `json:"signer,omitzero"`
}

// Jump is an upgrade of "kubespray" or "Kubernetes" that skips minor versions, which neither allows.
type Jump struct {
	Of      string   `json:"of"`
	From    string   `json:"from"`
	To      string   `json:"to"`
	Between []string `json:"between"`
}

func (j Jump) String() string {
	return fmt.Sprintf("%s goes from %s to %s, and a running cluster has to pass through %s",
		j.Of, j.From, j.To, strings.Join(j.Between, ", then "))
}

// Compare returns what changes from old, which may be nil, to next.
func Compare(old, next *Lock) *Diff {
	d := &Diff{To: next.id(), Added: []Change{}, Changed: []Change{}, Removed: []Change{}, Jumps: []Jump{}}
	if old == nil {
		old = &Lock{}
	} else {
		d.From = old.id()
	}
	d.Settings = compareSettings(old, next)
	d.noteJump("kubespray", old.Kubespray, next.Kubespray)
	kubeVersions := next.KubeVersions()
	for _, from := range old.KubeVersions() { // Each may be a cluster's, which moves to the nearest.
		nearest := slices.IndexFunc(kubeVersions, func(to string) bool { return versions.Compare(to, from) >= 0 })
		if nearest >= 0 {
			d.noteJump("Kubernetes", from, kubeVersions[nearest])
		}
	}

	present := digestSet{}
	present.add(old.blobs())
	for _, p := range pairUp(old.Artifacts, next.Artifacts) {
		change := Change{Kind: p.latest().Kind, Name: p.latest().name, Old: p.old.pin(), New: p.next.pin()}
		if p.next != nil {
			change.Carry = present.add(p.next.Blobs())
		}
		d.Carry += change.Carry
		switch {
		case p.old == nil:
			d.Added = append(d.Added, change)
		case p.next == nil:
			d.Removed = append(d.Removed, change)
		case p.old.sameAs(p.next):
			d.Unchanged++
		default:
			d.Changed = append(d.Changed, change)
		}
	}
	d.Carry += present.add(next.blobs())
	d.Total = digestSet{}.add(next.blobs())
	return d
}

// Empty reports whether the two locks have the same artifacts and settings.
func (d *Diff) Empty() bool { return len(d.Settings)+len(d.Added)+len(d.Changed)+len(d.Removed) == 0 }

func (d *Diff) noteJump(of, from, to string) {
	if between := versions.Between(from, to); len(between) > 0 {
		d.Jumps = append(d.Jumps, Jump{of, from, to, between})
	}
}

func (l *Lock) id() string { return layout.BundleID(l.Name, l.Sequence) }

func (l *Lock) blobs() (blobs []Blob) {
	for _, artifact := range l.Artifacts {
		blobs = append(blobs, artifact.Blobs()...)
	}
	for _, addon := range l.Addons {
		blobs = append(blobs, addon.Blob)
	}
	return blobs
}

// KubeVersions returns the versions of Kubernetes that the lock can deploy, oldest first and
// without a "v". It goes by the kubelets and API servers that kubespray downloads.
func (l *Lock) KubeVersions() (kubeVersions []string) {
	for _, artifact := range l.Artifacts {
		if artifact.Origin != OriginDownloads {
			continue
		}
		name, version := identify(artifact)
		isKube := strings.HasSuffix(name, "/kubelet") || strings.HasSuffix(name, "/kube-apiserver")
		if _, isVersion := versions.Distance(version, version); isKube && isVersion {
			kubeVersions = append(kubeVersions, strings.TrimPrefix(version, "v"))
		}
	}
	slices.SortFunc(kubeVersions, versions.Compare)
	return slices.Compact(kubeVersions)
}

type digestSet map[string]bool

// add returns the size of the blobs that are new to the digestSet.
func (t digestSet) add(blobs []Blob) (size int64) {
	for _, blob := range blobs {
		if !t[blob.Digest] {
			t[blob.Digest] = true
			size += blob.Size
		}
	}
	return size
}
