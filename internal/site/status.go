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
	"github.com/spraycan/spraycan/internal/site/misses"
	"github.com/spraycan/spraycan/internal/site/probe"
)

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
	Misses             []misses.Miss  `json:"misses"`
	// Clusters has the first certificate to expire of each environment, where that is known.
	Clusters []ClusterExpiry `json:"clusters,omitempty"`
	// Healthy is unset if something keeps nodes from getting what the site should have.
	Healthy bool `json:"healthy"`
	// Warnings has those causes, and then advice.
	Warnings []string `json:"warnings"`
	// Holdings make the status a base for `build --since`.
	Holdings *bundle.Holdings `json:"holdings,omitempty"`

	// SpecLines add the misses to a spec.
	SpecLines string `json:"-"`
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
	// MaxAge, unless it is zero, leaves out older misses.
	MaxAge time.Duration
	// Verify reads every blob, lists what the site holds, and runs VerifyMore if that is set.
	Verify     bool
	VerifyMore func(*Site) error
	// Holdings reads the blobs that have changed, and lists what the site holds. A repair begins with
	// that list, so the status then has the cause of its Failure among its Warnings too.
	Holdings bool
	// Clusters are the dates of the environments that the caller could read.
	Clusters []ClusterExpiry
}

// Inspect is [Site.Status] with the findings of a deeper look. It fails only if ctx ends.
func (s *Site) Inspect(ctx context.Context, options InspectOptions) (Status, error) {
	var holdings *bundle.Holdings
	var damage []string
	var failure error
	if options.Verify {
		holdings, damage, failure = s.verify(ctx)
		if holdings == nil {
			return Status{}, failure
		}
	} else if options.Holdings {
		holdings, damage = s.quickHoldings()
		if len(damage) > 0 {
			failure = fault.Mismatch.Errorf("the site has damaged files; install their bundles again")
		}
	}
	var since time.Time
	if options.MaxAge > 0 {
		since = time.Now().Add(-options.MaxAge)
	}
	status := s.Status(since)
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
	s.addClusters(&status, options.Clusters)
	return status, nil
}

// Status reports what it can even of a damaged site, with the misses since a time. It reads no blob.
func (s *Site) Status(since time.Time) Status {
	server := s.Probe().State()
	status := Status{
		Dir: s.dir, URLs: s.URLs(), CA: s.CAFile(), Spraycan: s.state.Binary.Version,
		Serving: server != probe.NotRunning,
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

	table, err := misses.Read(s.ServiceDir())
	status.warn(err)
	status.Misses = table.Open(bundles.Satisfy, since)
	if len(status.Misses) > 0 {
		status.SpecLines = s.SpecLines(status.Misses)
	}
	if table.IsFull() {
		status.warn(misses.FullError(s.ServiceDir()))
	}
	status.FreeSpace, err = s.freeSpace()
	status.warn(err)
	status.warn(s.checkBinaryVersion())
	if server == probe.RunningWithoutID {
		status.warn(errors.New("the running server is spraycan v0.1.0; restart it once the service has a newer one"))
	}
	if s.authority().IsKeyShared() {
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
