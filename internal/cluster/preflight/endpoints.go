package preflight

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/spraycan/spraycan/overrides"
)

var (
	aboutTLS = regexp.MustCompile(`(?i)certificate|ssl|tls`)
	// This is how curl, apt and wget say that a server has answered, although it has no /healthz.
	answered = regexp.MustCompile(`returned error: 40\d|/healthz +40\d |ERROR 40\d|Authentication Failed`)
)

// isVital reports whether a deployment fails without an endpoint, given all that are out of order.
func isVital(all overrides.Endpoints, e overrides.Endpoint, broken []overrides.Endpoint) bool {
	works := func(other overrides.Endpoint) bool { return !slices.Contains(broken, other) }
	services := [][]overrides.Endpoint{all.ForImages(), all.ForPackages(), {all.ForFiles()}}
	return slices.ContainsFunc(services, func(service []overrides.Endpoint) bool {
		return slices.Contains(service, e) && !slices.ContainsFunc(service, works)
	})
}

func (i inspection) checkEndpoints() {
	var broken []overrides.Endpoint
	var complaints []string
	for n, e := range i.site.All() {
		complaint := i.facts[fmt.Sprint("endpoint", n+1)]
		if complaint != "" && (slices.Contains(i.site.Sites, e) || !answered.MatchString(complaint)) {
			broken = append(broken, e)
			complaints = append(complaints, complaint)
		}
	}
	for n, e := range broken {
		say := i.warnf
		if isVital(i.site.Endpoints, e, broken) {
			say = i.failf
		}
		switch own := e == i.site.Sites[0]; {
		case aboutTLS.MatchString(complaints[n]) && own:
			say("it does not trust %s: %.300s; check its clock, "+
				"and give `spraycan install` the address that nodes use and the certificate's CA", e, complaints[n])
		case aboutTLS.MatchString(complaints[n]):
			say("it does not trust %s: %.300s; check its clock, and name that endpoint with ca=FILE", e, complaints[n])
		case own:
			say("it cannot reach %s: %.300s; check `spraycan status`, routes and firewalls", e, complaints[n])
		default:
			say("it cannot reach %s: %.300s; check that server, routes and firewalls", e, complaints[n])
		}
	}
	if len(broken) == 0 && i.facts["unverified"] != "" {
		i.warnf("it reaches the site, and has no curl, apt or wget with which to try the certificate")
	}
}
