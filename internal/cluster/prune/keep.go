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

// reasons collects the reasons to keep each bundle, by its ID.
type reasons struct {
	site   *site.Site
	listed []site.Listed
	// readable lacks the bundles that are damaged.
	readable site.Bundles
	// certain are needs. doubts are what only the user can know to be over.
	certain, doubts map[string][]string
}

// decide returns a verdict for each installed bundle.
func decide(s *site.Site, environments []*environment.Environment, options Options) ([]Verdict, error) {
	r := &reasons{site: s, listed: s.List(), certain: map[string][]string{}, doubts: map[string][]string{}}
	r.readable, _ = s.Bundles() // A damaged bundle is an error later, if it is kept.
	slices.SortFunc(r.listed, func(a, b site.Listed) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Sequence, b.Sequence))
	})
	for _, b := range r.listed {
		if newest, _ := r.find(b.Name); newest == b {
			note(r.certain, b.ID, "the newest of its name")
		}
		r.keepGivenOut(b, environments)
	}
	var problems []error
	for _, env := range environments {
		problems = append(problems, r.keepPinned(env))
	}
	for _, name := range options.Keep {
		problems = append(problems, r.keepNamed(name))
	}
	for _, name := range options.Release {
		problems = append(problems, r.releaseNamed(name))
	}
	var verdicts []Verdict
	for _, b := range r.listed {
		why := r.certain[b.ID]
		if len(why) == 0 {
			why = r.doubts[b.ID]
		}
		verdicts = append(verdicts, Verdict{b.ID, len(why) > 0, append([]string{}, why...)})
	}
	return verdicts, errors.Join(problems...)
}

// keepGivenOut keeps a bundle from which a cluster may have been deployed by hand.
func (r *reasons) keepGivenOut(b site.Listed, environments []*environment.Environment) {
	hasUsed := func(env *environment.Environment) bool {
		inHistory := slices.ContainsFunc(env.Runs, func(run environment.Run) bool { return run.Bundle == b.ID })
		return inHistory || slices.Contains(env.Pins(), b.ID)
	}
	switch {
	case r.site.IsGivenOut(b.ID):
		note(r.doubts, b.ID, "`overrides` gave it out for a cluster with no environment; --release lets it go")
	case b.Untracked && !slices.ContainsFunc(environments, hasUsed):
		note(r.doubts, b.ID, "v0.1.0 installed it, and may have given it out with `overrides`; --release lets it go")
	default:
		return
	}
	r.keepSteps("the cluster of "+b.ID, b)
}

func note(byID map[string][]string, id, why string) {
	if !slices.Contains(byID[id], why) {
		byID[id] = append(byID[id], why)
	}
}

// find returns the bundle with an ID, or the newest of a name.
func (r *reasons) find(name string) (site.Listed, bool) {
	for _, b := range slices.Backward(r.listed) {
		if name == b.ID || name == b.Name {
			return b, true
		}
	}
	return site.Listed{}, false
}

func (r *reasons) keepNamed(name string) error {
	b, installed := r.find(name)
	if !installed {
		return unknownBundle(name)
	}
	note(r.certain, b.ID, "named with --keep")
	return nil
}

func (r *reasons) releaseNamed(name string) error {
	b, installed := r.find(name)
	switch {
	case !installed && r.wasPruned(name): // An earlier run of this very command may have freed it.
		return nil
	case !installed:
		return unknownBundle(name)
	case len(r.certain[b.ID]) > 0:
		return fault.Usage.Errorf("%s cannot be released: %s", b.ID, strings.Join(r.certain[b.ID], "; "))
	}
	delete(r.doubts, b.ID)
	return nil
}

func unknownBundle(name string) error {
	return fault.Usage.Errorf("the site has no bundle %q; `spraycan status` lists those that it has", name)
}

func (r *reasons) wasPruned(id string) bool {
	pruned, _ := r.site.Pruned() // The plan reports it if they cannot be read.
	return slices.Contains(pruned, id)
}

// keepPinned keeps the bundles that an environment needs, or may need.
func (r *reasons) keepPinned(env *environment.Environment) error {
	pin, installed := r.find(env.Bundle)
	if !installed {
		return fault.Missing.Errorf("environment %s is pinned to %s, which the site lacks; "+
			"install that, or run `spraycan env update %[1]s --bundle NAME`", env.Name, env.Bundle)
	}
	note(r.certain, pin.ID, "environment "+env.Name+" is pinned to it")
	if next, ok := r.find(env.Upgrading); ok {
		note(r.certain, next.ID, "environment "+env.Name+" has an unfinished upgrade to it")
	}
	r.keepFromHistory(env, pin)
	r.keepSteps("environment "+env.Name, pin)
	return nil
}

// keepFromHistory keeps what earlier runs may have left in the cluster. A pin can move without them:
// by `env update`, or past an upgrade that failed half way.
func (r *reasons) keepFromHistory(env *environment.Environment, pin site.Listed) {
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
			note(r.doubts, run.Bundle, "environment "+env.Name+" has addons from it")
		case !converged:
			note(r.doubts, run.Bundle, fmt.Sprintf("nodes of %s may pull from it until a whole deploy or upgrade "+
				"with %s succeeds", env.Name, pin.ID))
		default:
			for _, addon := range r.addonsBeyond(run.Bundle, pin.ID) {
				note(r.doubts, run.Bundle, fmt.Sprintf("environment %s may have its addon %s, which %s lacks",
					env.Name, addon, pin.ID))
			}
		}
	}
}

// addonsBeyond names the addons of one bundle that applying another does not replace.
func (r *reasons) addonsBeyond(id, otherID string) (names []string) {
	b := r.readable.Get(id)
	other := r.readable.Get(otherID)
	if b == nil || other == nil {
		return nil
	}
	for _, addon := range b.Lock.Addons {
		sameName := func(a manifests.LockedAddon) bool { return a.Name == addon.Name }
		if !slices.ContainsFunc(other.Lock.Addons, sameName) {
			names = append(names, addon.Name)
		}
	}
	return names
}

// keepSteps keeps the newest bundle of each release between the pin and the newest of its name, as
// an upgrade can skip none.
func (r *reasons) keepSteps(cluster string, pin site.Listed) {
	covered := map[string]bool{r.release(pin.ID): true}
	for _, b := range slices.Backward(r.listed) {
		if release := r.release(b.ID); b.Name == pin.Name && b.Sequence > pin.Sequence && !covered[release] {
			covered[release] = true
			note(r.doubts, b.ID, "a step that "+cluster+" has yet to take")
		}
	}
}

// release returns a key that is the same for two bundles that have the same kubespray and Kubernetes.
func (r *reasons) release(id string) string {
	b := r.readable.Get(id)
	if b == nil || b.Lock.Kubespray != "" && len(b.Lock.KubeVersions()) == 0 {
		return id // unknown, and so like no other
	}
	source, _ := b.Source()
	return fmt.Sprint(b.Lock.Kubespray, source, b.Lock.KubeVersions())
}
