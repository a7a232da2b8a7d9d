package site

import (
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/spraycan/spraycan/bundle"
)

const expiryNotice = 30 * 24 * time.Hour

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
		status.Bundles = append(status.Bundles, b.summary())
		warn(b.damage(s.isKnownLost))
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

func (b *Bundle) summary() BundleStatus {
	summary := BundleStatus{
		Name: b.Name, Sequence: b.Sequence, Kubespray: b.Lock.Kubespray, Artifacts: len(b.Lock.Artifacts),
		Installed: b.Installed, Signer: b.Signer,
	}
	for _, blob := range b.Blobs() {
		summary.Size += blob.Size
	}
	return summary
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

// ExpiryWarning says what to do about a server certificate with at most 30 days left, and is otherwise empty.
func ExpiryWarning(expires, now time.Time) string {
	if expires.IsZero() || expires.Sub(now) > expiryNotice {
		return ""
	}
	return fmt.Sprintf("the server's certificate is valid only until %s; install any bundle again to renew it, with a new --cert and --key if it is your own",
		expires.Format(time.DateOnly))
}
