package site

import (
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/site/address"
	"github.com/spraycan/spraycan/internal/site/ca"
)

// Transport is how a site is served.
type Transport int

// The transports. The zero value keeps what the site has, which for a new one is SiteCA.
const (
	SiteCA Transport = iota + 1
	PlainHTTP
	OwnCertificate
)

// ChooseTransport sets the Transport from CertFile, and from the flags --plain-http and --site-ca.
func (o *InstallOptions) ChooseTransport(plainHTTP, siteCA bool) error {
	switch {
	case o.CertFile != "":
		o.Transport = OwnCertificate
	case o.CAFile != "":
		return fault.Usage.Errorf("--ca goes with --cert and --key")
	case plainHTTP:
		o.Transport = PlainHTTP
	case siteCA:
		o.Transport = SiteCA
	}
	return nil
}

func (e endpoint) usesSiteCA() bool { return !e.PlainHTTP && !e.OwnCertificate }

// chooseEndpoint applies options to the site's endpoint, and writes nothing. It also returns the
// user's certificate, if the options bring one.
func (s *Site) chooseEndpoint(options InstallOptions) (chosen endpoint, own *ca.Own, err error) {
	chosen = s.state.endpoint
	if options.Transport != 0 {
		chosen.PlainHTTP = options.Transport == PlainHTTP
		chosen.OwnCertificate = options.Transport == OwnCertificate
	}
	var leaf *x509.Certificate
	if options.Transport == OwnCertificate {
		own, err = ca.LoadOwn(options.CertFile, options.KeyFile, options.CAFile)
		if err != nil {
			return chosen, nil, fault.Usage.Wrap(err)
		}
		leaf = own.Leaf
		chosen.OwnCA = own.CA != nil
	} else if chosen.OwnCertificate {
		kept, err := ca.LoadPair(s.path(ca.OwnFile))
		if err != nil {
			return chosen, nil, fmt.Errorf("%w; pass --cert and --key again", err)
		}
		leaf = kept.Leaf
	}
	chosen.OwnExpires = time.Time{}
	if leaf != nil {
		chosen.OwnExpires = leaf.NotAfter
	}
	chosen.Addresses, err = chooseAddresses(options.Addresses, chosen.Addresses, leaf)
	if err == nil && chosen.usesSiteCA() {
		err = s.authority().Check()
	}
	return chosen, own, err
}

// chooseAddresses returns the given addresses, else the current ones, else this host's. It checks them
// against leaf, the user's certificate, if there is one.
func chooseAddresses(given, current []string, leaf *x509.Certificate) (addresses []string, err error) {
	verify := func(hostAndPort string) error {
		if leaf == nil {
			return nil
		}
		return leaf.VerifyHostname(address.Host(hostAndPort))
	}
	switch {
	case len(given) > 0:
		addresses, err = address.Parse(given)
	case len(current) > 0:
		addresses = current
	default:
		addresses, err = address.OfThisHost()
		addresses = slices.DeleteFunc(addresses, func(a string) bool { return verify(a) != nil })
		if err == nil && len(addresses) == 0 {
			err = fault.Usage.Errorf("your certificate is for none of this host's addresses; " +
				"pass --address with a name that it has")
		}
	}
	problems := []error{err}
	for _, a := range addresses {
		if err := verify(a); err != nil {
			problems = append(problems,
				fault.Usage.Errorf("your certificate is not for %s: %w; pass another --address or --cert", a, err))
		}
	}
	return addresses, errors.Join(problems...)
}
