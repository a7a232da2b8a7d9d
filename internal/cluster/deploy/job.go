package deploy

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/spraycan/spraycan/internal/cluster/environment"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/ui"
)

// Job is a command that works on a cluster with playbooks of spraycan's own.
type Job struct {
	// Action names the run in the history and its log file, so it never changes.
	Action string
	// Bundle, if set, takes the place of the pinned one for this run.
	Bundle string
	// AnsibleArgs are the words after "--".
	AnsibleArgs []string
	// DryRun lets only read-only plays run, and leaves no history.
	DryRun bool
	// ReadOnly marks a job that changes no node, and so leaves no history.
	ReadOnly bool
	// Confirmed answers [Session.Confirm] with yes.
	Confirmed bool
}

// Work is what a command does with a session.
type Work func(ctx context.Context, s *Session) error

// Session is a run in progress, for the work of another package. It ends when that work returns.
type Session struct{ run *run }

// Do does a job as a run like any other: under the environment's lock, with its refreshed overrides,
// its Ansible arguments, a log and an entry in its history. Ansible's output goes to console.Out.
func Do(ctx context.Context, env *environment.Environment, job Job, console Console, work Work) error {
	if err := env.Lock(); err != nil {
		return err
	}
	defer env.Unlock()
	options := Options{
		Playbook:    kubespray.Playbook{Command: job.Action, Change: kubespray.KeepsVersions},
		Bundle:      job.Bundle,
		AnsibleArgs: job.AnsibleArgs,
		DryRun:      job.DryRun,
		Confirmed:   job.Confirmed,
	}
	r, err := newRun(env, options, console)
	if err != nil {
		return err
	}
	if r.args.changeNothing() {
		return fault.Usage.Errorf("this command takes no --check, and no option that only lists; " +
			"--dry-run shows what a command would change")
	}
	perform := func(j *journal) error {
		r.journal = j
		if err := r.prepareJob(ctx); err != nil {
			return err
		}
		return work(ctx, &Session{r})
	}
	if job.DryRun || job.ReadOnly {
		return perform(newJournal(console, io.Discard))
	}
	return record(env, job.Action, r.bundle.ID(), console, func(j *journal) error {
		began := time.Now()
		env.LastRun().Partial = r.args.partial()
		r.journal = j
		r.announce()
		if err := perform(j); err != nil {
			return err
		}
		r.conclude(began)
		return nil
	})
}

func (r *run) prepareJob(ctx context.Context) error {
	if err := r.refreshOrReuse(ctx, r.log); err != nil {
		return err
	}
	if r.cluster == nil {
		return r.unreadInventory()
	}
	return r.checkAnsibleConfig(r.log)
}

func (r *run) unreadInventory() error {
	return fault.Usage.Errorf("the inventory of %s cannot be read; `spraycan env update %[1]s` says why", r.env.Name)
}

// Env is the environment, which is locked.
func (s *Session) Env() *environment.Environment { return s.run.env }

// Bundle is the run's bundle: the pinned one, or that of an upgrade.
func (s *Session) Bundle() *site.Bundle { return s.run.bundle }

// Cluster is the inventory as kubespray sees it, with the run's extra variables.
func (s *Session) Cluster() *kubespray.Cluster { return s.run.cluster }

// DryRun reports whether the work must change nothing.
func (s *Session) DryRun() bool { return s.run.DryRun }

// Log writes to standard error, and to the run's log.
func (s *Session) Log() *ui.Log { return s.run.log }

// Step announces a part of the work.
func (s *Session) Step(format string, args ...any) { s.run.step(format, args...) }

// Hosts returns the hosts of the cluster and of etcd that the user's --limit leaves in.
func (s *Session) Hosts() ([]kubespray.Host, error) {
	chosen, err := s.run.limitedHosts()
	if err != nil {
		return nil, err
	}
	isLeftOut := func(host kubespray.Host) bool { return !slices.Contains(chosen, host.Name) }
	return slices.DeleteFunc(s.run.cluster.Hosts(), isLeftOut), nil
}

// Confirm says what is about to happen, and fails unless the user types the environment's name.
// It does not ask in a dry run, or after --yes.
func (s *Session) Confirm(ctx context.Context, warning string) error {
	if s.run.DryRun {
		return nil
	}
	return s.run.ask(ctx, s.run.Console, warning)
}

// RunKubectl runs the environment's kubectl on an input, and returns its output. It runs in a dry run too.
func (s *Session) RunKubectl(ctx context.Context, input []byte, args ...string) ([]byte, error) {
	return s.run.RunKubectl(ctx, input, args...)
}

// PrepareNodes runs the node role on some hosts, or on all within the user's --limit.
func (s *Session) PrepareNodes(ctx context.Context, hosts ...string) error {
	if err := s.run.reviewMoveIn(ctx); err != nil {
		return err
	}
	p := s.run.nodesPlay()
	p.args = append(p.args, limitTo(hosts)...)
	if s.run.DryRun {
		s.run.sayWould(p.purpose, hosts)
		return nil
	}
	return s.run.runPlay(ctx, p)
}

// runBefore does the work that other packages put before a playbook command.
func (r *run) runBefore(ctx context.Context) error { return r.runWorks(ctx, r.Before) }

func (r *run) runAfter(ctx context.Context) error { return r.runWorks(ctx, r.After) }

func (r *run) runWorks(ctx context.Context, works []Work) error {
	if r.args.changeNothing() {
		return nil
	}
	for _, work := range works {
		if err := work(ctx, &Session{r}); err != nil {
			return err
		}
	}
	return nil
}
