package deploy

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spraycan/spraycan/internal/cluster/environment"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/site"
)

// record runs work as an entry of the environment's history, with a log.
func record(env *environment.Environment, action, bundle string, console Console, work func(*journal) error) error {
	file, err := env.BeginRun(action, bundle)
	if err != nil {
		return err
	}
	defer file.Close()
	err = work(newJournal(console, file))
	if err != nil {
		err = errors.Join(err, missesSince(env.Site(), env.LastRun().Started))
		fmt.Fprintln(file, err)
		fmt.Fprintln(console.Err, "The log of this run is", file.Name())
	}
	return errors.Join(err, env.EndRun(historyStatus(err)))
}

// missesSince returns an error that lists what nodes have requested and the site lacks, if anything.
func missesSince(s *site.Site, since time.Time) error {
	missed, err := s.Misses(since)
	if err != nil || len(missed) == 0 {
		return err
	}
	return fmt.Errorf("during this run the site was asked for what it lacks; "+
		"add this to the spec, and build again:\n%s", strings.TrimSpace(s.SpecLines(missed)))
}

// recordStart saves that nodes may reach the run's versions, and depend on its bundle, from now on.
func (r *run) recordStart(context.Context) error {
	if r.args.changeNothing() {
		return nil
	}
	if r.movesPin() {
		r.env.Upgrading = r.bundle.ID()
	}
	r.env.LastRun().Effect = environment.PartialEffect
	r.env.LastRun().Target = r.target
	r.env.LastRun().UpgradesControlPlane = r.Playbook.Change == kubespray.InstallsAllNodes && r.upgradesControlPlane()
	return r.env.Save()
}

// recordCompletion saves that every host has come through, whatever becomes of the addons.
func (r *run) recordCompletion(context.Context) error {
	if r.args.changeNothing() || r.args.partial() {
		return nil
	}
	r.env.LastRun().Effect = environment.CompleteEffect
	return r.env.Save()
}

func (r *run) movesPin() bool { return r.bundle.ID() != r.env.Bundle && !r.args.changeNothing() }

// movePin pins the environment to the run's bundle after a complete run. The end of the run saves it.
func (r *run) movePin(context.Context) error {
	isComplete := !r.args.partial() && !r.args.changeNothing()
	endsUpgrade := r.Playbook.MovesPin || r.Playbook.Change == kubespray.RemovesCluster
	switch {
	case r.movesPin() && !isComplete:
		r.log.Warnf("%s stays pinned to %s until an upgrade of all its hosts and tasks succeeds; "+
			"finish with `spraycan upgrade %[1]s --bundle %[3]s`", r.env.Name, r.env.Bundle, r.bundle.ID())
	case r.movesPin():
		r.env.Bundle = r.bundle.ID()
		r.env.Upgrading = ""
		r.step("%s is now pinned to %s", r.env.Name, r.env.Bundle)
	case endsUpgrade && isComplete:
		r.env.Upgrading = ""
	}
	return nil
}
