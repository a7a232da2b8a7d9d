package site

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/manifests"
)

const expiryNotice = 60 * 24 * time.Hour

// Status is the state of a site, for people and for scripts.
type Status struct {
	Dir     string   `json:"dir"`
	URLs    []string `json:"urls"`
	Serving bool     `json:"serving"`
	CA      string   `json:"ca,omitempty"`
	// CertificateExpires is unset without TLS, and for a user who may not read one that renews itself.
	CertificateExpires time.Time      `json:"certificateExpires,omitzero"`
	Spraycan           string         `json:"spraycan,omitempty"` // the version of the service's binary
	FreeSpace          int64          `json:"freeSpace"`
	Bundles            []BundleStatus `json:"bundles"`
	Misses             []Miss         `json:"misses"`
	Warnings           []string       `json:"warnings"`
	// Holdings make the status a base for `build --since`. See [Site.Holdings].
	Holdings *bundle.Holdings `json:"holdings,omitempty"`
}

// BundleStatus is one bundle of a Status.
type BundleStatus struct {
	Name      string    `json:"name"`
	Sequence  int       `json:"sequence"`
	Kubespray string    `json:"kubespray,omitempty"`
	Artifacts int       `json:"artifacts"`
	Size      int64     `json:"size"`
	Installed time.Time `json:"installed"`
	Signer    string    `json:"signer"`
}

// Status reports what it can even of a damaged site, with the misses since a time.
func (s *Site) Status(since time.Time) Status {
	status := Status{
		Dir: s.dir, URLs: s.URLs(), Serving: s.Serving(), CA: s.CAFile(), Spraycan: s.state.Binary.Version,
		Bundles: []BundleStatus{}, Warnings: []string{},
	}
	warn := func(err error) {
		if err != nil {
			status.Warnings = append(status.Warnings, err.Error())
		}
	}
	bundles, err := s.Bundles()
	warn(err)
	for _, b := range bundles {
		summary, err := s.summarize(b)
		status.Bundles = append(status.Bundles, summary)
		warn(err)
	}
	status.Misses, err = s.MissesOf(bundles, since)
	warn(err)
	status.FreeSpace, err = s.freeSpace()
	warn(err)
	status.CertificateExpires, err = s.certificateExpiry()
	warn(err)
	if warning := ExpiryWarning(status.CertificateExpires, time.Now()); warning != "" {
		status.Warnings = append(status.Warnings, warning)
	}
	return status
}

func (s *Site) summarize(b *Bundle) (BundleStatus, error) {
	summary := BundleStatus{
		Name: b.Name, Sequence: b.Sequence, Kubespray: b.Lock.Kubespray, Artifacts: len(b.Lock.Artifacts),
		Installed: b.Installed, Signer: b.Signer,
	}
	lost := map[manifests.Blob]bool{}
	for _, blob := range b.Blobs() {
		if summary.Size += blob.Size; !s.Store().Has(blob) {
			lost[blob] = true
		}
	}
	if len(lost) > 0 {
		return summary, fmt.Errorf("the store has lost %d of the blobs of %s%s; %s", len(lost), b.ID(), b.casualties(lost), b.remedy())
	}
	return summary, nil
}

// casualties names the first few artifacts that need a lost blob, as a clause.
func (b *Bundle) casualties(lost map[manifests.Blob]bool) string {
	const most = 10
	var refs []string
	for _, artifact := range b.Lock.Artifacts {
		if slices.ContainsFunc(artifact.Blobs(), func(blob manifests.Blob) bool { return lost[blob] }) {
			refs = append(refs, artifact.Ref)
		}
	}
	if refs = slices.Compact(refs); len(refs) == 0 {
		return ""
	} else if len(refs) > most {
		refs = append(refs[:most], fmt.Sprintf("and %d more", len(refs)-most))
	}
	return ", and so cannot serve " + strings.Join(refs, ", ")
}

func (s *Site) certificateExpiry() (time.Time, error) {
	if s.PlainHTTP() {
		return time.Time{}, nil
	}
	name := serverFile
	if s.state.OwnCertificate {
		name = ownFile
	}
	leaf, err := firstCertificate(s.path(name))
	if errors.Is(err, fs.ErrPermission) {
		return s.OwnCertificateExpires(), nil
	} else if err != nil {
		return time.Time{}, err
	}
	return leaf.NotAfter, nil
}

// ExpiryWarning says what to do about a server certificate with under 60 days left, and is otherwise empty.
func ExpiryWarning(expires, now time.Time) string {
	if expires.IsZero() || expires.Sub(now) > expiryNotice {
		return ""
	}
	return fmt.Sprintf("the server's certificate is valid only until %s; install any bundle again to renew it, with a new --cert and --key if it is your own",
		expires.Format(time.DateOnly))
}
