package certs

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spraycan/spraycan/internal/cluster/deploy"
	"github.com/spraycan/spraycan/internal/cluster/environment"
	"github.com/spraycan/spraycan/internal/kubespray/upkeep"
	"github.com/spraycan/spraycan/internal/text"
)

// reading is what the hosts within the user's --limit have said of their certificates.
type reading struct {
	hosts   upkeep.Hosts
	answers map[string]upkeep.Answer
	report  Report
	// unread names each host, and each file, that could not be read.
	unread error
	// undeployed names each host that has no certificates.
	undeployed error
}

// List reads the certificates, and notes their dates in the environment. What could be read comes with any error.
func List(ctx context.Context, s *deploy.Session) (Report, error) {
	r, err := read(ctx, s)
	if err != nil {
		return nil, err
	}
	warn(s)
	return r.report, errors.Join(r.unread, r.undeployed, r.report.Err())
}

// NoteAfterRun notes the dates that a run of kubespray has left. A failure is only a warning, as the run is done.
// A host may have no certificates yet, after a run with --tags.
func NoteAfterRun(ctx context.Context, s *deploy.Session) error {
	if !s.Cluster().InstallsCluster() {
		return nil
	}
	r, err := read(ctx, s)
	if err == nil {
		err = r.unread
	}
	if err != nil && ctx.Err() == nil {
		s.Log().Warnf("not all certificates could be read, so no warning may come before they expire; "+
			"run `spraycan certs %s`\n%v", s.Env().Name, err)
	}
	warn(s)
	return ctx.Err()
}

func warn(s *deploy.Session) {
	if warning := s.Env().ExpiryWarning(time.Now()); warning != "" {
		s.Log().Warnf("%s", warning)
	}
}

func read(ctx context.Context, s *deploy.Session) (*reading, error) {
	hosts, err := s.Hosts()
	if err != nil {
		return nil, err
	}
	r := &reading{hosts: upkeep.Sort(hosts), report: Report{}}
	r.answers, err = deploy.Ask[upkeep.Answer](ctx, s, deploy.Play{
		Purpose: "reading the certificates", Files: upkeep.Files(), Playbook: upkeep.StepPlaybook,
		Vars: upkeep.Step{Words: []string{upkeep.Certs, "list"}, LimitSeconds: upkeep.LookSeconds}, ReadOnly: true,
	})
	if err != nil {
		return nil, err
	}
	now := time.Now()
	problems := []error{upkeep.Failures(r.answers, r.hosts.All)}
	for _, host := range r.hosts.All {
		problems = append(problems, r.addHost(host, now))
	}
	own, err := s.Env().KubeconfigCertificate()
	if own != nil {
		r.report = append(r.report, describe("", s.Env().Kubeconfig(), Spraycan, own.Certificate, now))
	}
	r.unread = errors.Join(append(problems, err)...)
	if s.DryRun() {
		return r, nil
	}
	return r, r.note(s, now)
}

func (r *reading) addHost(host string, now time.Time) error {
	lines := r.answers[host].Values("certificate")
	if r.answers[host].Done && len(lines) == 0 {
		none := fmt.Errorf("%s has no certificates, and so is not deployed", text.Printable(host))
		r.undeployed = errors.Join(r.undeployed, none)
	}
	var problems []error
	for _, line := range lines {
		c, err := parse(host, line, now)
		if err == nil && !slices.Contains(r.report, c) {
			r.report = append(r.report, c)
		}
		problems = append(problems, err)
	}
	return errors.Join(problems...)
}

// note saves each host's first date. A host that has not answered keeps its last one.
func (r *reading) note(s *deploy.Session, now time.Time) error {
	env := s.Env()
	known := map[string]environment.HostExpiry{}
	maps.Copy(known, env.Certificates)
	inInventory := upkeep.Sort(s.Cluster().Hosts()).All
	maps.DeleteFunc(known, func(host string, _ environment.HostExpiry) bool {
		return r.answers[host].Done || !slices.Contains(inInventory, host)
	})
	for host, answer := range r.answers {
		first, found := r.report.firstWatched(func(c Certificate) bool { return c.Host == host })
		if found && answer.Done {
			known[host] = environment.HostExpiry{File: first.File, Expires: first.Expires, Read: now.UTC()}
		}
	}
	env.Certificates = known
	if err := env.Save(); err != nil {
		return err
	}
	if err := env.PublishExpiry(); err != nil {
		s.Log().Warnf("/metrics lacks the cluster's date until a bundle is installed again: %v", err)
	}
	return nil
}
