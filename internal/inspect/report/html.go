package report

import (
	"cmp"
	_ "embed" // for the template
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/ui"
	"github.com/spraycan/spraycan/manifests"
)

// What stands for the host of an item that has none.
const (
	fromBuilder  = "The build host"
	fromMetadata = "Repositories' metadata"
)

var (
	//go:embed report.html
	source     string
	reportPage = ui.NewPage[*view](source)
)

// view is what the page shows.
type view struct {
	*Transfer
	// Earlier names what "new" is measured against, and is empty if there is nothing.
	Earlier string
	Diff    *manifests.Diff

	Rows, New              []row
	Sections               []section
	Kinds, Hosts, Largest  chart
	MediaSize              int64
	HostCount, Exceptions  int
	PatchedSource, Patched []string

	carried map[manifests.Blob]bundle.Entry
	// held is the content of Since.
	held map[manifests.Blob]bool
}

// row is an artifact, an addon or the installer.
type row struct {
	manifests.Artifact
	Host string
	// Bytes is the size of all its blobs, and Stored what those take in the file.
	Bytes, Stored  int64
	IsNew, IsPatch bool
}

type section struct {
	Kind manifests.Kind
	Rows []row
}

// WriteHTML writes the page. It has no date, so the same bundle always gives the same page.
func (t *Transfer) WriteHTML(w io.Writer) error {
	v := &view{Transfer: t, carried: t.Carried(), Patched: t.Patches()}
	if t.Base != nil {
		v.Earlier = t.Base.String()
	}
	if t.Since != nil {
		v.Diff = manifests.Compare(t.Since, t.Lock)
		v.Earlier = cmp.Or(v.Earlier, v.Diff.From)
		v.held = map[manifests.Blob]bool{}
		for _, blob := range (&bundle.Manifest{Lock: t.Since}).Blobs() {
			v.held[blob] = true
		}
	}
	for _, item := range t.items() {
		v.add(item)
	}
	for _, file := range t.Media {
		v.MediaSize += file.Size
	}
	lock := t.Lock
	v.Exceptions = len(lock.Exclude) + len(lock.External) + len(lock.Accept) + len(lock.Waive) + len(v.PatchedSource)
	v.drawCharts()
	return reportPage.Write(w, v)
}

// isNew reports whether the site lacks a blob. For a delta it goes by what that carries, not by Since.
func (v *view) isNew(blob manifests.Blob) bool {
	if v.Base != nil {
		_, travels := v.carried[blob]
		return travels
	}
	return !v.held[blob] && (v.Since == nil || blob.Digest != v.Since.Installer)
}

func (v *view) add(item manifests.Artifact) {
	r := row{Artifact: item, Host: hostOf(item)}
	r.IsPatch = slices.ContainsFunc(item.Blobs(), func(blob manifests.Blob) bool { return v.carried[blob].IsPatch() })
	var sum bar
	v.addSizes(&sum, item.Blobs(), map[manifests.Blob]bool{})
	r.Bytes = sum.Bytes
	r.Stored = sum.Stored
	r.IsNew = v.Earlier != "" && slices.ContainsFunc(item.Blobs(), v.isNew)
	if r.IsNew {
		v.New = append(v.New, r)
	}
	i := slices.IndexFunc(v.Sections, func(s section) bool { return s.Kind == item.Kind })
	if i < 0 {
		i = len(v.Sections)
		v.Sections = append(v.Sections, section{Kind: item.Kind})
	}
	v.Rows = append(v.Rows, r)
	v.Sections[i].Rows = append(v.Sections[i].Rows, r)
	v.PatchedSource = append(v.PatchedSource, item.Patches()...)
}

// Title is the short name of what has a name besides its ref.
func (r row) Title() string {
	if r.Name == "" || r.Reference().Name != "" {
		return r.Ref
	}
	return strings.TrimSpace(r.Name + " " + r.Version)
}

// hostOf returns the host in an artifact's original name, which a spec's upstreams may have stood in for.
func hostOf(a manifests.Artifact) string {
	if a.Local {
		return fromBuilder
	}
	if registry := a.Reference().Registry; registry != "" {
		return registry
	}
	address, _, _ := strings.Cut(a.Ref, " ") // A chart's name and version follow its repository.
	if u, err := url.Parse(address); err == nil && u.Host != "" {
		return strings.ToLower(u.Host)
	}
	if user, _, isSSH := strings.Cut(address, ":"); isSSH && strings.Contains(user, "@") {
		return user[strings.LastIndex(user, "@")+1:]
	}
	if a.Kind == manifests.KindPackage {
		return fromMetadata
	}
	return fromBuilder
}
