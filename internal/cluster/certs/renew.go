package certs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spraycan/spraycan/internal/cluster/deploy"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/kubespray/upkeep"
	"github.com/spraycan/spraycan/internal/text"
)

// Renew renews the certificates of one host after another, and stops at the first that does not come back.
// It needs no API server. It returns the certificates as they are afterwards.
func Renew(ctx context.Context, s *deploy.Session) (Report, error) {
	before, err := read(ctx, s)
	if err != nil {
		return nil, err
	}
	if err := before.checkRenewable(); err != nil {
		return nil, err
	}
	all := upkeep.Sort(s.Cluster().Hosts())
	signer := before.signer("kubernetes", all.ControlPlane)
	signers := []upkeep.Signer{
		{Authority: "kubelet", Host: signer},
		{Authority: "kubeadm-etcd", Host: signer},
		{Authority: "etcd", Host: before.signer("etcd", all.Etcd)},
	}
	// With kubeadm's etcd the group etcd may be empty, and Ansible refuses a host without a name.
	signers = slices.DeleteFunc(signers, func(s upkeep.Signer) bool { return s.Host == "" })
	if err := renewKubeconfig(ctx, s, signer); err != nil {
		return nil, err
	}
	// No API server becomes ready until most members of etcd accept each other again, and have a kubelet.
	_, hasExpired := before.report.firstWatched(func(c Certificate) bool {
		return isExpired(c) && before.hosts.IsCore(c.Host)
	})
	if hasExpired && len(before.hosts.Core()) > 1 {
		err := renewHosts(ctx, s, "replacing the expired certificates", before.hosts.Core(), upkeep.Renew{Signers: signers})
		if err != nil {
			return nil, err
		}
	}
	err = renewHosts(ctx, s, "renewing the certificates, one host at a time", before.hosts.All,
		upkeep.Renew{Signers: signers, Restart: true})
	if err != nil {
		return nil, err
	}
	if s.DryRun() {
		return before.report, nil
	}
	after, err := List(ctx, s)
	return after, errors.Join(err, checkRenewed(before.report, after))
}

// checkRenewable fails for all that would stop a renewal halfway, and can be known before.
func (r *reading) checkRenewable() error {
	if err := errors.Join(r.unread, r.undeployed); err != nil {
		return fmt.Errorf("%w\nnothing has changed; mend this, or leave a host out with -- --limit '!HOST'", err)
	}
	ca, hasEnded := r.report.firstWatched(func(c Certificate) bool { return c.RenewedBy == Nobody && isExpired(c) })
	if hasEnded {
		return fmt.Errorf("the CA %s expired on %s, so nothing that it signs is valid\n"+
			"nothing has changed; spraycan does not replace a CA", ca.place(), ca.Expires.Format(time.DateOnly))
	}
	for _, host := range r.hosts.All {
		if key := r.answers[host].Value("missing-key"); key != "" {
			return fault.Usage.Errorf("%s has no %s, as in a cluster with an external CA\n"+
				"nothing has changed; have that CA sign new certificates", text.Printable(host), text.Printable(key))
		}
	}
	return nil
}

// signer returns the first host that has answered with a CA's key, or else the first that should have it.
func (r *reading) signer(authority string, holders []string) string {
	for _, host := range holders {
		if slices.Contains(r.answers[host].Values("signs"), authority) {
			return host
		}
	}
	return append(holders, "")[0]
}

func renewHosts(ctx context.Context, s *deploy.Session, purpose string, hosts []string, vars upkeep.Renew) error {
	answers, err := deploy.Ask[upkeep.Answer](ctx, s, deploy.Play{
		Purpose: purpose, Files: upkeep.Files(), Playbook: upkeep.RenewPlaybook, Hosts: hosts, Vars: vars,
	})
	if err == nil {
		return nil
	}
	left := slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { return answers[host].Done })
	s.Log().Printf("%d of %d hosts are done, and these are not: %s\nRun the command again to go on.",
		len(hosts)-len(left), len(hosts), text.Printable(strings.Join(left, ", ")))
	return err
}

// checkRenewed fails if a certificate that should have been renewed is the same as before.
func checkRenewed(before, after Report) error {
	var problems []error
	for _, c := range after {
		if c.RenewedBy == Spraycan && slices.Contains(before, c) {
			problems = append(problems, fmt.Errorf("%s has not been renewed", c.place()))
		}
	}
	return errors.Join(problems...)
}
