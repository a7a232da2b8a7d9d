package site

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/fault"
)

const expiryNotice = 30 * 24 * time.Hour

// Status is the state of a site, for people and for scripts.
type Status struct {
	Dir  string   `json:"dir"`
	URLs []string `json:"urls"`
	// Serving is set if the site's server answers.
	Serving   bool      `json:"serving"`
	CA        string    `json:"ca,omitempty"`
	CAExpires time.Time `json:"caExpires,omitzero"`
	// EarlierCAExpires is the date in the copy that nodes were given before the CA was extended.
	EarlierCAExpires time.Time `json:"earlierCaExpires,omitzero"`
	// CertificateExpires is unset without TLS, and for a user who may not read one from the site's CA.
	CertificateExpires time.Time      `json:"certificateExpires,omitzero"`
	Spraycan           string         `json:"spraycan,omitempty"` // the version of the service's binary
	FreeSpace          int64          `json:"freeSpace"`
	Bundles            []BundleStatus `json:"bundles"`
	Misses             []Miss         `json:"misses"`
	// Healthy is unset if something keeps nodes from getting what the site should have.
	Healthy bool `json:"healthy"`
	// Warnings has those causes, and then advice.
	Warnings []string `json:"warnings"`
	// Holdings make the status a base for `build --since`. See [Site.Holdings].
	Holdings *bundle.Holdings `json:"holdings,omitempty"`

	// Failure is set unless the site is healthy, and gives the exit code.
	Failure error `json:"-"`
	// certificateFailure is the part of Failure that is not about content.
	certificateFailure error
}

// fail adds a cause to Failure. It does nothing for nil.
func (status *Status) fail(err error) {
	status.Failure = errors.Join(status.Failure, err)
	status.Healthy = status.Failure == nil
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

// InspectOptions are the choices of [Site.Inspect].
type InspectOptions struct {
	// Since leaves out older misses.
	Since time.Time
	// Verify reads every blob, lists what the site holds, and runs VerifyMore if that is set.
	Verify     bool
	VerifyMore func(*Site) error
	// Holdings reads the blobs that have changed, and lists what the site holds. A repair begins with
	// that list, so the status then has the cause of its Failure among its Warnings too.
	Holdings bool
}

// Inspect is [Site.Status] with the findings of a deeper look. It fails only if ctx ends.
func (s *Site) Inspect(ctx context.Context, options InspectOptions) (Status, error) {
	var holdings *bundle.Holdings
	var damage []string
	var failure error
	if options.Verify {
		holdings, damage, failure = s.Verify(ctx)
		if holdings == nil {
			return Status{}, failure
		}
	} else if options.Holdings {
		holdings, damage = s.Holdings()
		if len(damage) > 0 {
			failure = fault.Mismatch.Errorf("the site has damaged files; install their bundles again")
		}
	}
	status := s.Status(options.Since)
	status.Holdings = holdings
	status.Warnings = append(status.Warnings, damage...)
	if options.Verify && failure != nil { // It has counted the lost files too.
		status.Failure = status.certificateFailure
	}
	status.fail(failure)
	if options.Verify && options.VerifyMore != nil {
		status.fail(options.VerifyMore(s))
	}
	if options.Holdings {
		status.warn(status.Failure)
	}
	return status, nil
}

// Status reports what it can even of a damaged site, with the misses since a time. It reads no blob.
func (s *Site) Status(since time.Time) Status {
	status := Status{
		Dir: s.dir, URLs: s.URLs(), Serving: s.Serving(), CA: s.CAFile(), Spraycan: s.state.Binary.Version,
		Bundles: []BundleStatus{}, Warnings: []string{},
	}
	bundles, err := s.Bundles()
	status.warn(err)
	for _, b := range bundles {
		status.Bundles = append(status.Bundles, b.summary())
		status.warn(b.damage(s.isKnownLost))
	}
	status.certificateFailure = s.checkCertificates(&status)
	status.fail(errors.Join(failedVerification(s.knownLost(bundles)), status.certificateFailure))

	table, err := s.readMisses()
	status.warn(err)
	status.Misses = table.absent(bundles, since)
	if len(table.order) == maxMisses {
		status.warn(s.errMissesFull())
	}
	status.FreeSpace, err = s.freeSpace()
	status.warn(err)
	status.warn(s.checkBinaryVersion())
	if s.isCAKeyShared() {
		status.warn(fmt.Errorf("%s can be read by more than the site's owner; install any bundle again to end that",
			s.CAKeyFile()))
	}
	return status
}

func (status *Status) warn(err error) {
	if err != nil {
		status.Warnings = append(status.Warnings, err.Error())
	}
}

// knownLost returns the paths of the files that are gone, have another size or are marked.
func (s *Site) knownLost(bundles Bundles) (paths []string) {
	for _, r := range s.state.Bundles {
		b := bundles.Get(r.id())
		if b == nil {
			paths = append(paths, s.Store().Path(r.Manifest.Digest))
			continue
		}
		for _, blob := range b.Blobs() {
			if s.isKnownLost(blob) {
				paths = append(paths, s.Store().Path(blob.Digest))
			}
		}
	}
	if _, err := os.Stat(s.Binary()); s.BinaryDigest() != "" && errors.Is(err, fs.ErrNotExist) {
		paths = append(paths, s.Binary())
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// checkCertificates puts their dates in status. It fails if nodes cannot accept the server.
func (s *Site) checkCertificates(status *Status) error {
	var certificateErr, caErr error
	status.CertificateExpires, certificateErr = s.certificateExpiry()
	status.CAExpires, caErr = s.caExpiry()
	if status.CA == s.path(caFile) {
		status.EarlierCAExpires = s.state.EarlierCAExpires
	}
	problems := []error{certificateErr, caErr}
	now := time.Now()
	for _, expiry := range []struct {
		date    time.Time
		warning string
	}{
		{status.CAExpires, s.caWarning(status.CAExpires, now)},
		{status.CertificateExpires, ExpiryWarning(status.CertificateExpires, now)},
	} {
		switch {
		case expiry.warning == "":
		case expiry.date.Before(now):
			problems = append(problems, errors.New(expiry.warning))
		default:
			status.Warnings = append(status.Warnings, expiry.warning)
		}
	}
	return errors.Join(problems...)
}

// caExpiry is when the last of the certificates that nodes trust ends.
func (s *Site) caExpiry() (expires time.Time, err error) {
	if s.CAFile() == "" {
		return expires, nil
	}
	certificates, err := readCertificates(s.CAFile())
	for _, certificate := range certificates {
		if certificate.NotAfter.After(expires) {
			expires = certificate.NotAfter
		}
	}
	return expires, err
}

// caWarning says what to do about a CA that ends soon, and is otherwise empty.
func (s *Site) caWarning(expires, now time.Time) string {
	notice := extendAhead
	remedy := "install any bundle again to extend it"
	if s.state.OwnCertificate {
		notice = expiryNotice
		remedy = "install any bundle again with a new --cert, --key and --ca"
	}
	if expires.IsZero() || expires.Sub(now) >= notice {
		return ""
	}
	return fmt.Sprintf("the CA that nodes trust is valid only until %s; %s, and then deploy each environment",
		expires.Format(time.DateOnly), remedy)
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
	leaf, err := loadLeaf(s.path(name))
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
