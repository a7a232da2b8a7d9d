package patch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spraycan/spraycan/internal/cluster/deploy"
	"github.com/spraycan/spraycan/internal/kubespray/upkeep"
)

// Options are the choices of [Apply].
type Options struct {
	// NoDrain leaves the pods on a node, which is only cordoned.
	NoDrain bool
	// NoReboot leaves each reboot to a later run.
	NoReboot bool
	// Timeout limits each drain, and each wait for a node.
	Timeout time.Duration
}

type patcher struct {
	cluster
	Options
	// core are all the hosts of the control plane and etcd, whatever the user's --limit.
	core []string
}

// Apply installs the updates of the session's bundle on one host after another, and stops at the first that
// fails. It pins the environment to that bundle. A later run goes on where it stopped.
func Apply(ctx context.Context, s *deploy.Session, options Options) error {
	if err := checkSameRelease(s); err != nil {
		return err
	}
	warnOfNewer(s)
	hosts, err := readHosts(ctx, s)
	if err != nil {
		return err
	}
	if err := checkFits(s.Bundle(), hosts); err != nil {
		return fmt.Errorf("%w\nnothing has changed", err)
	}
	p := &patcher{cluster: cluster{s}, Options: options, core: upkeep.Sort(s.Cluster().Hosts()).Core()}
	tasks, err := p.newTasks(ctx, hosts)
	if err != nil {
		return err
	}
	if s.DryRun() {
		err = p.preview(ctx, tasks)
	} else {
		err = p.patchAll(ctx, tasks)
	}
	if err != nil {
		return err
	}
	return checkSurveyed(s.Bundle(), hosts)
}

func (p *patcher) preview(ctx context.Context, tasks []*task) error {
	if err := p.readStates(ctx, tasks, osStep("preview", p.Bundle().ID())); err != nil {
		return err
	}
	if todo := p.withWork(tasks); len(todo) > 0 {
		p.Log().Printf("A real run patches one host at a time, in this order: %s", some(hostNames(todo)))
	}
	return nil
}

func (p *patcher) withWork(tasks []*task) []*task {
	return slices.DeleteFunc(slices.Clone(tasks), func(t *task) bool { return !p.needsWork(t) })
}

func (p *patcher) patchAll(ctx context.Context, tasks []*task) error {
	if err := movePin(p.Session); err != nil {
		return err
	}
	if err := p.PrepareNodes(ctx); err != nil {
		return err
	}
	if err := p.readStates(ctx, tasks, osStep("updates")); err != nil {
		return err
	}
	todo := p.withWork(tasks)
	for i, t := range todo {
		if err := p.patchHost(ctx, t); err != nil {
			p.Log().Printf("%d of %d hosts are patched, and these are not: %s\nRun the command again to go on.",
				i, len(todo), some(hostNames(todo[i:])))
			return fmt.Errorf("patching %s: %w", t.Name, err)
		}
	}
	return p.checkDone(tasks)
}

// checkDone fails for updates that a package manager has passed over.
func (p *patcher) checkDone(tasks []*task) error {
	var problems []error
	var toReboot []string
	for _, t := range tasks {
		if left := slices.Concat(t.updates, t.keptBack); len(left) > 0 {
			problems = append(problems, fmt.Errorf("%s still lacks updates that would remove a package, or whose "+
				"dependencies cannot be met: %s; install them there by hand", t.Name, some(left)))
		}
		if t.rebootReason != "" {
			toReboot = append(toReboot, t.Name)
		}
	}
	if len(toReboot) > 0 {
		p.Log().Warnf("these hosts run old code until a run without --no-reboot: %s", some(toReboot))
	}
	return errors.Join(problems...)
}
