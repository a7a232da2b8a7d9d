package site

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/text"
)

// expiryDir has a file for each environment, with only a date. The server cannot read the environments.
const (
	expiryDir    = "expiry"
	expirySuffix = ".date"
)

// ClusterNotice is how long before its end a cluster's certificate is warned of.
const ClusterNotice = 60 * 24 * time.Hour

// ClusterExpiry is the first of a cluster's certificates to expire.
type ClusterExpiry struct {
	Environment string    `json:"environment"`
	Expires     time.Time `json:"expires"`
	// File and Host say which it is, to a user who may read the environment. Its kubeconfig has no Host.
	File string `json:"file,omitempty"`
	Host string `json:"host,omitempty"`
	// Read is when it was seen on its host.
	Read time.Time `json:"read,omitzero"`
}

// IsDue reports whether the certificate is to be warned of.
func (c ClusterExpiry) IsDue(now time.Time) bool { return c.Expires.Sub(now) <= ClusterNotice }

// Warning says what to do about a certificate that is due, and is otherwise empty.
func (c ClusterExpiry) Warning(now time.Time) string {
	if !c.IsDue(now) {
		return ""
	}
	which := ""
	switch {
	case c.Host != "":
		which = fmt.Sprintf(" (%s on %s, as read on %s)",
			text.Printable(c.File), text.Printable(c.Host), c.Read.Format(time.DateOnly))
	case c.File != "":
		which = " (" + c.File + ")"
	}
	when := "expired on " + c.Expires.Format(time.DateOnly)
	if c.Expires.After(now) {
		when = fmt.Sprintf("expires on %s, in %s", c.Expires.Format(time.DateOnly), text.Days(c.Expires.Sub(now)))
	}
	return fmt.Sprintf("a certificate of cluster %s %s%s; see `spraycan certs %[1]s`, and renew with --renew",
		text.Printable(c.Environment), when, which)
}

func (s *Site) expiryPath(environment string) string {
	return filepath.Join(s.path(expiryDir), environment+expirySuffix)
}

// PublishExpiry lets the server know when a cluster's first certificate expires. The zero time withdraws the date.
func (s *Site) PublishExpiry(environment string, expires time.Time) error {
	if expires.IsZero() {
		return os.RemoveAll(s.expiryPath(environment))
	}
	if s.publishedExpiry(environment).Equal(expires) {
		return nil
	}
	// A site of an earlier version lacks it until the next install.
	if _, err := fileio.MakeDirs(s.path(expiryDir), 0o755); err != nil {
		return err
	}
	return fileio.WriteFileAtomic(s.expiryPath(environment), []byte(expires.UTC().Format(time.RFC3339)+"\n"), 0o644)
}

// publishedExpiry returns the zero time for a file that is no date. Operators can write the directory.
func (s *Site) publishedExpiry(environment string) time.Time {
	data, _ := fileio.ReadRegular(s.expiryPath(environment), 64)
	expires, _ := time.Parse(time.RFC3339, strings.TrimSpace(string(data)))
	return expires
}

// PublishedExpiries returns the date of each environment that has one, by name.
func (s *Site) PublishedExpiries() (all []ClusterExpiry) {
	entries, _ := os.ReadDir(s.path(expiryDir)) // Without it there are none.
	for _, entry := range entries {
		name, isDate := strings.CutSuffix(entry.Name(), expirySuffix)
		expires := s.publishedExpiry(name)
		if isDate && !expires.IsZero() {
			all = append(all, ClusterExpiry{Environment: name, Expires: expires})
		}
	}
	return all
}

// WithdrawStaleExpiries withdraws the dates of environments that have been removed or renamed.
func (s *Site) WithdrawStaleExpiries(exists func(environment string) error) error {
	var problems []error
	for _, published := range s.PublishedExpiries() {
		if errors.Is(exists(published.Environment), fs.ErrNotExist) {
			problems = append(problems, s.PublishExpiry(published.Environment, time.Time{}))
		}
	}
	return errors.Join(problems...)
}

// addClusters puts the clusters' dates in the status. What is known of an environment wins over its published date.
func (s *Site) addClusters(status *Status, known []ClusterExpiry) {
	byName := map[string]ClusterExpiry{}
	for _, cluster := range append(s.PublishedExpiries(), known...) {
		byName[cluster.Environment] = cluster
	}
	now := time.Now()
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		cluster := byName[name]
		status.Clusters = append(status.Clusters, cluster)
		if cluster.IsDue(now) {
			status.Warnings = append(status.Warnings, cluster.Warning(now))
		}
	}
}

func isExpiryFile(name string) bool { return strings.HasSuffix(name, expirySuffix) }
