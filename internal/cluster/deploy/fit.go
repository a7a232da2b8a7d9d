package deploy

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/cluster/environment"
	"github.com/spraycan/spraycan/internal/cluster/movein"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/ui"
)

// configureNew configures a new environment, and returns the command to run next. Where a cluster may run
// already, it reads that, and pins the bundle that fits unless the setup names one.
func configureNew(ctx context.Context, env *environment.Environment, setup Setup, console Console) (string, error) {
	setup.picksBundle = setup.Bundle == ""
	if err := configure(ctx, env, setup, console); err != nil || !mayBeRunning(env) {
		return "deploy", err
	}
	r, err := openQuietly(ctx, env, env.Bundle, console)
	if err != nil {
		return "", err
	}
	live, err := r.findCluster(ctx, true)
	if err != nil || live == nil {
		return "deploy", errors.Join(err, removeOtherKits(env), env.Save())
	}
	r.log.Printf("The cluster runs %s.", live)
	if setup.picksBundle {
		if err := pinBestFit(ctx, env, live, console); err != nil {
			return "", err
		}
	}
	// The overrides change with what has been found.
	r, err = openQuietly(ctx, env, env.Bundle, console)
	if err != nil {
		return "", err
	}
	r.pullsOf(live).Print(console.Err)
	next := "deploy"
	if live.FitOf(r.software()).NeedsUpgrade() {
		next = "upgrade"
	}
	return next, errors.Join(removeOtherKits(env), env.Save())
}

// openQuietly refreshes a bundle's workspace, without the warnings that configure has given.
func openQuietly(ctx context.Context, env *environment.Environment, bundle string, console Console) (*run, error) {
	r, err := newRun(env, Options{Bundle: bundle}, console)
	if err != nil {
		return nil, err
	}
	r.journal = newJournal(console, io.Discard)
	return r, r.refresh(ctx, ui.NewLog(io.Discard))
}

// mayBeRunning reports whether there is a sign of an earlier deployment. Without one, no node is asked.
func mayBeRunning(env *environment.Environment) bool {
	replacesMirror := func(b *site.Bundle) bool { return len(b.Lock.Replaces) > 0 }
	return env.HasEarlierRun() || slices.ContainsFunc(lastInstalledFirst(env), replacesMirror)
}

func lastInstalledFirst(env *environment.Environment) site.Bundles {
	bundles, _ := env.Site().Bundles() // One that cannot be read is no candidate.
	slices.Reverse(bundles)
	return bundles
}

// pinFirstCovering passes over the bundles that do not cover the inventory, if another does.
// That one brings the tools to ask the cluster.
func pinFirstCovering(ctx context.Context, env *environment.Environment, console Console) {
	for _, b := range lastInstalledFirst(env) {
		if _, err := openQuietly(ctx, env, b.ID(), console); err == nil {
			env.Bundle = b.ID()
			return
		}
	}
}

// pinBestFit pins the bundle that would change the cluster least. Of two that are as good, it takes the first.
func pinBestFit(ctx context.Context, env *environment.Environment, live *movein.Cluster, console Console) error {
	best := movein.NoFit
	var reasons []string
	for _, b := range lastInstalledFirst(env) {
		held := b.Lock.KubeVersions()
		mayBeBetter := func(version string) bool { return live.FitOf(movein.Software{Kubernetes: version}) < best }
		if !slices.ContainsFunc(held, mayBeBetter) {
			reasons = append(reasons, "  "+b.ID()+" has Kubernetes "+cmp.Or(strings.Join(held, " and "), "none"))
			continue
		}
		r, err := openQuietly(ctx, env, b.ID(), console)
		if errors.Is(err, fault.Missing) || errors.Is(err, fault.Usage) {
			reasons = append(reasons, "  "+b.ID()+" does not cover the inventory")
			continue
		}
		if err != nil {
			return err
		}
		reasons = append(reasons, "  "+b.ID()+" gives this inventory Kubernetes "+r.software().Kubernetes)
		if fit := live.FitOf(r.software()); fit < best {
			best = fit
			env.Bundle = b.ID()
		}
	}
	if best == movein.NoFit {
		return fault.Missing.Errorf("no installed bundle fits a cluster of Kubernetes %s:\n%s\n"+
			"build one from the kubespray release that deployed it, or name one with --bundle",
			live.Version, strings.Join(reasons, "\n"))
	}
	return nil
}

// removeOtherKits deletes what the search for a bundle has unpacked.
func removeOtherKits(env *environment.Environment) error {
	for _, id := range env.Kits() {
		contents, err := env.InspectKit(id)
		if id == env.Bundle || err != nil || len(contents.Users()) > 0 {
			continue
		}
		if err := os.RemoveAll(env.KitDir(id)); err != nil {
			return err
		}
	}
	return nil
}
