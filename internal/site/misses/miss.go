// Package misses records what clients requested and the site lacks. Any client can cause a miss, so
// the list is bounded, and no client can displace another's entries.
package misses

import (
	"cmp"
	"strings"
	"time"

	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/manifests"
)

// maxRef is the length of the longest Ref or Path that is recorded.
const maxRef = 1024

// KindPath is the kind of a miss that no spec line names, such as a repository's index.
const KindPath manifests.Kind = "path"

// Miss is something that clients asked for and the site did not have.
type Miss struct {
	Kind manifests.Kind `json:"kind"`
	// Ref is an upstream URL, an image reference, a package's name or a path of the site.
	Ref string `json:"ref"`
	// Platform is set when the site has the index of the image Of, but not this manifest in it.
	Platform string `json:"platform,omitempty"`
	Of       string `json:"of,omitempty"`
	// Path is what was last asked for, if that lies in a bundle's repositories.
	Path string `json:"path,omitempty"`

	Count  int       `json:"count"`
	First  time.Time `json:"first"`
	Last   time.Time `json:"last"`
	Client string    `json:"client"` // the last one's address
	// FirstClient is set once a second client has asked.
	FirstClient string `json:"firstClient,omitempty"`
}

// Satisfied reports whether the site now has what was missed.
type Satisfied func(Miss) bool

// Owner is the client that asked first.
func (m Miss) Owner() string { return cmp.Or(m.FirstClient, m.Client) }

// Redacted returns the miss without the credentials that its URL may have.
func (m Miss) Redacted() Miss {
	m.Ref = strings.ToValidUTF8(m.Ref, "\uFFFD")
	if m.Kind == manifests.KindFile {
		m.Ref = RedactQuery(secret.WithoutCredentials(m.Ref))
	}
	return m
}

// RedactQuery returns a URL with its query as a miss records it.
func RedactQuery(url string) string {
	address, query, _ := strings.Cut(url, "?")
	if query == "" {
		return url
	}
	return address + "?" + secret.RedactQuery(query)
}
