// Package certs lists and renews the certificates of a cluster, of its etcd and of the environment's kubeconfig.
package certs

import (
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/text"
)

// Renewer is who renews a certificate.
type Renewer string

// The renewers.
const (
	// Spraycan renews it with --renew.
	Spraycan Renewer = "spraycan"
	// Kubelet asks the cluster for a new one, when 70 to 90 percent of its time have passed.
	Kubelet Renewer = "kubelet"
	// Self marks one that a kubelet has signed itself, and so nothing verifies. --renew has it make another.
	Self Renewer = "self"
	// Kubespray gives a network plugin this copy of an etcd certificate, in each deploy.
	Kubespray Renewer = "kubespray"
	// Nobody renews a CA.
	Nobody Renewer = "nobody"
)

var renewerNotes = map[Renewer]string{
	Kubelet:   "the kubelet renews it",
	Self:      "self-signed; nothing checks its date",
	Kubespray: "`spraycan deploy` renews it",
	Nobody:    "a CA; --renew leaves it",
}

// State says whether something has to be done about a certificate.
type State string

// The states.
const (
	Valid   State = "valid"
	Due     State = "due"
	Expired State = "expired"
)

// Certificate is one line of a [Report].
type Certificate struct {
	// Host is empty for the environment's kubeconfig.
	Host      string    `json:"host,omitempty"`
	File      string    `json:"file"`
	Subject   string    `json:"subject"`
	Serial    string    `json:"serial"`
	Expires   time.Time `json:"expires"`
	RenewedBy Renewer   `json:"renewedBy"`
	State     State     `json:"state"`
}

func describe(host, file string, renewer Renewer, c *x509.Certificate, now time.Time) Certificate {
	notice := site.ClusterNotice
	if renewer == Kubelet { // It is due only once the kubelet is late.
		notice = min(notice, c.NotAfter.Sub(c.NotBefore)/10)
	}
	state := Valid
	switch {
	case c.NotAfter.Before(now):
		state = Expired
	case c.NotAfter.Sub(now) <= notice:
		state = Due
	}
	return Certificate{
		Host: host, File: file, Subject: c.Subject.String(), Serial: fmt.Sprintf("%X", c.SerialNumber.Bytes()),
		Expires: c.NotAfter, RenewedBy: renewer, State: state,
	}
}

// parse reads "RENEWER CERTIFICATE FILE", as a node answers.
func parse(host, line string, now time.Time) (Certificate, error) {
	renewer, rest, _ := strings.Cut(line, " ")
	encoded, file, _ := strings.Cut(rest, " ")
	certificate, err := decode(encoded)
	if err != nil {
		return Certificate{}, fmt.Errorf("%s: %s holds no certificate that can be read",
			text.Printable(host), text.Printable(file))
	}
	return describe(host, file, Renewer(renewer), certificate, now), nil
}

func decode(encoded string) (*x509.Certificate, error) {
	der, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificate(der)
}

// isWatched reports whether the cluster suffers at the certificate's date, unless someone acts.
func (c Certificate) isWatched() bool {
	return c.RenewedBy != Self && (c.RenewedBy != Kubelet || c.State != Valid)
}

// Report is a cluster's certificates, by host.
type Report []Certificate

// Print writes a table.
func (r Report) Print(out io.Writer, now time.Time) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "HOST\tCERTIFICATE\tEXPIRES\tLEFT\tNOTE")
	for _, c := range r {
		host := text.Printable(c.Host)
		if host == "" {
			host = "(site)"
		}
		left := text.Days(c.Expires.Sub(now))
		if c.State == Expired {
			left = "expired"
		}
		note := renewerNotes[c.RenewedBy]
		if c.State != Valid && c.isWatched() && (c.RenewedBy == Spraycan || c.RenewedBy == Kubelet) {
			note = "renew it with --renew"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n",
			host, text.Printable(c.File), c.Expires.Format(time.DateOnly), left, note)
	}
	return table.Flush()
}

// firstWatched returns the first to expire of the watched certificates for which keep holds.
func (r Report) firstWatched(keep func(Certificate) bool) (first Certificate, found bool) {
	for _, c := range r {
		if c.isWatched() && keep(c) && (!found || c.Expires.Before(first.Expires)) {
			first = c
			found = true
		}
	}
	return first, found
}

// place names the file, and its host if it has one.
func (c Certificate) place() string {
	if c.Host == "" {
		return c.File
	}
	return text.Printable(c.File) + " on " + text.Printable(c.Host)
}

func isExpired(c Certificate) bool { return c.State == Expired }

// Err fails if a certificate that matters has expired.
func (r Report) Err() error {
	first, found := r.firstWatched(isExpired)
	if !found {
		return nil
	}
	return fmt.Errorf("%s expired on %s", first.place(), first.Expires.Format(time.DateOnly))
}
