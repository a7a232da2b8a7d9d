package prune

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/cluster/environment"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/manifests"
)

// Verdict says whether a bundle stays.
type Verdict struct {
	Bundle string `json:"bundle"`
	Keep   bool   `json:"keep"`
	// Why has the reasons to keep it.
	Why []string `json:"why"`
}

// judge collects the reasons to keep each bundle, by its ID.
type judge struct {
	site   *site.Site
	listed []site.Listed
	// readable lacks the bundles that are damaged.
	readable site.Bundles
	// certain are needs. doubts are what only the user can know to be over.
	certain, doubts map[string][]string
}

func decide(s *site.Site, environments []*environment.Environment, options Options) ([]Verdict, error) {
	j := &judge{site: s, listed: s.List(), certain: map[string][]string{}, doubts: map[string][]string{}}
	j.readable, _ = s.Bundles() // A damaged bundle is an error later, if it is kept.
	slices.SortFunc(j.listed, func(a, b site.Listed) int { return cmp.Or(cmp.Compare(a.Name, b.Name), a.Sequence-b.Sequence) })
	var problems []error
	for _, b := range j.listed {
		if newest, _ := j.find(b.Name); newest == b {
			note(j.certain, b.ID, "the newest of its name")
		}
		if s.IsGivenOut(b.ID) {
			note(j.doubts, b.ID, "`overrides` gave it out for a cluster with no environment; --release lets it go")
			j.keepSteps("the cluster of "+b.ID, b)
		}
	}
	for _, env := range environments {
		problems = append(problems, j.hear(env))
	}
	problems = append(problems, j.obey(options))
	var verdicts []Verdict
	for _, b := range j.listed {
		why := j.certain[b.ID]
		if len(why) == 0 {
			why = j.doubts[b.ID]
		}
		verdicts = append(verdicts, Verdict{b.ID, len(why) > 0, append([]string{}, why...)})
	}
	return verdicts, errors.Join(problems...)
}

func note(reasons map[string][]string, id, why string) {
	if !slices.Contains(reasons[id], why) {
		reasons[id] = append(reasons[id], why)
	}
}

// find takes a name alone to mean its newest bundle.
func (j *judge) find(name string) (site.Listed, bool) {
	for _, b := range slices.Backward(j.listed) {
		if name == b.ID || name == b.Name {
			return b, true
		}
	}
	return site.Listed{}, false
}

func (j *judge) obey(options Options) error {
	var problems []error
	for i, name := range slices.Concat(options.Keep, options.Release) {
		switch b, installed := j.find(name); {
		case i < len(options.Keep) && installed:
			note(j.certain, b.ID, "named with --keep")
		case i >= len(options.Keep) && !installed && j.wasPruned(name): // by an earlier run of this very command
		case !installed:
			problems = append(problems, fault.Usage.Errorf("the site has no bundle %q; `spraycan status` lists those that it has", name))
		case len(j.certain[b.ID]) > 0:
			problems = append(problems, fault.Usage.Errorf("%s cannot be released: %s", b.ID, strings.Join(j.certain[b.ID], "; ")))
		default:
			delete(j.doubts, b.ID)
		}
	}
	return errors.Join(problems...)
}

func (j *judge) wasPruned(id string) bool {
	pruned, _ := j.site.Pruned() // The plan reports it if they cannot be read.
	return slices.Contains(pruned, id)
}

func (j *judge) hear(env *environment.Environment) error {
	pin, installed := j.find(env.Bundle)
	if !installed {
		return fault.Missing.Errorf("environment %s is pinned to %s, which the site lacks; install that, or run `spraycan env update %[1]s --bundle NAME`", env.Name, env.Bundle)
	}
	note(j.certain, pin.ID, "environment "+env.Name+" is pinned to it")
	if next, ok := j.find(env.Upgrading); ok {
		note(j.certain, next.ID, "environment "+env.Name+" has an unfinished upgrade to it")
	}
	j.hearHistory(env, pin)
	j.keepSteps("environment "+env.Name, pin)
	return nil
}

// hearHistory keeps what earlier runs may have left in the cluster. A pin can move without them:
// by `env update`, or past an upgrade that failed half way.
func (j *judge) hearHistory(env *environment.Environment, pin site.Listed) {
	converged := false
	for _, run := range slices.Backward(env.Runs) {
		succeeded := !run.Ended.IsZero() && run.Status == 0 && !run.Partial
		playbook, _ := kubespray.PlaybookOf(run.Action) // Another action replaces nothing.
		switch {
		case succeeded && run.Bundle == pin.ID && playbook.Change == kubespray.RemovesCluster:
			return
		case succeeded && run.Bundle == pin.ID && playbook.InstallsEverywhere():
			converged = true
		case run.Action == environment.AddonRemove:
		case !converged && run.Action == environment.AddonApply:
			note(j.doubts, run.Bundle, "environment "+env.Name+" has addons from it")
		case !converged:
			note(j.doubts, run.Bundle, fmt.Sprintf("nodes of %s may pull from it until a whole deploy or upgrade with %s succeeds", env.Name, pin.ID))
		default:
			for _, addon := range j.addonsBeyond(run.Bundle, pin.ID) {
				note(j.doubts, run.Bundle, fmt.Sprintf("environment %s may have its addon %s, which %s lacks", env.Name, addon, pin.ID))
			}
		}
	}
}

// addonsBeyond names the addons of one bundle that applying another does not replace.
func (j *judge) addonsBeyond(id, otherID string) (names []string) {
	b, other := j.readable.Get(id), j.readable.Get(otherID)
	if b == nil || other == nil {
		return nil
	}
	for _, addon := range b.Lock.Addons {
		if !slices.ContainsFunc(other.Lock.Addons, func(a manifests.LockedAddon) bool { return a.Name == addon.Name }) {
			names = append(names, addon.Name)
		}
	}
	return names
}

// keepSteps keeps the newest bundle of each release between the pin and the newest of its name, as
// an upgrade can skip none.
func (j *judge) keepSteps(cluster string, pin site.Listed) {
	covered := map[string]bool{j.release(pin.ID): true}
	for _, b := range slices.Backward(j.listed) {
		if release := j.release(b.ID); b.Name == pin.Name && b.Sequence > pin.Sequence && !covered[release] {
			covered[release] = true
			note(j.doubts, b.ID, "a step that "+cluster+" has yet to take")
		}
	}
}

// release is the same for two bundles that have the same kubespray and Kubernetes.
func (j *judge) release(id string) string {
	b := j.readable.Get(id)
	if b == nil || b.Lock.Kubespray != "" && len(b.Lock.KubeVersions()) == 0 {
		return id // unknown, and so like no other
	}
	source, _ := b.Source()
	return fmt.Sprint(b.Lock.Kubespray, source, b.Lock.KubeVersions())
}
