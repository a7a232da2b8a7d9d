package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spraycan/spraycan/internal/sorted"
	"github.com/spraycan/spraycan/manifests"
)

// Omission is a need that the spec keeps out of the bundle.
type Omission struct {
	manifests.Need
	Reason string `json:"reason"`
}

// applyAccept gives files and charts the checksums that the spec accepts.
func (p *planner) applyAccept() {
	for _, acceptance := range p.Spec.Accept {
		if !accept(p.plan.Wants.Downloads, acceptance) {
			p.warnf("accept: %s is not a file or chart of this plan", acceptance.Ref)
		}
	}
}

// applyPolicy applies the spec's exclude, external and images, and leaves each need once.
func (p *planner) applyPolicy() (err error) {
	wants := &p.plan.Wants
	wants.Downloads, err = merge(wants.Downloads)
	if err != nil {
		return err
	}
	for _, exclusion := range p.Spec.Exclude {
		before := len(p.plan.LeftOut)
		wants.Downloads = p.exclude(wants.Downloads, exclusion)
		for i := range wants.Packages {
			wants.Packages[i].Needs = p.exclude(wants.Packages[i].Needs, exclusion)
			wants.Packages[i].Updates = p.exclude(wants.Packages[i].Updates, exclusion)
		}
		if len(p.plan.LeftOut) == before {
			p.warnf("exclude: %s matches no file, image, chart or requested package of this plan", exclusion.Ref)
		}
	}
	wants.Downloads = slices.DeleteFunc(wants.Downloads, func(need manifests.Need) bool {
		external := p.Spec.IsExternal(need)
		if external {
			p.plan.LeftOut = append(p.plan.LeftOut, Omission{need, "external"})
		}
		return external
	})
	if p.Spec.Images.Platforms == manifests.AllPlatforms {
		askForAllPlatforms(wants.Downloads)
	}
	return checkRefs(wants.Downloads)
}

func askForAllPlatforms(needs []manifests.Need) {
	for i, need := range needs {
		if need.Kind.Info().PerPlatform {
			needs[i].Platforms = append([]string{manifests.AllPlatforms}, need.Platforms...)
		}
	}
}

func accept(needs []manifests.Need, acceptance manifests.Acceptance) (matched bool) {
	for i, need := range needs {
		if !need.Kind.Info().PerPlatform && need.Ref == acceptance.Ref {
			needs[i].Checksum = acceptance.Checksum
			matched = true
		}
	}
	return matched
}

// exclude returns what an exclusion leaves of needs, and notes the rest as left out.
func (p *planner) exclude(needs []manifests.Need, exclusion manifests.Exclusion) (kept []manifests.Need) {
	for _, need := range needs {
		rest, excluded := exclusion.Apply(need)
		if excluded {
			omitted := need
			omitted.Platforms = slices.DeleteFunc(slices.Clone(need.Platforms), func(platform string) bool {
				return slices.Contains(rest, platform)
			})
			p.plan.LeftOut = append(p.plan.LeftOut, Omission{omitted, "excluded: " + exclusion.Reason})
		}
		if !excluded || len(rest) > 0 {
			need.Platforms = rest
			kept = append(kept, need)
		}
	}
	return kept
}

// merge sorts needs, and joins those of one kind and ref under the first origin that applies.
func merge(needs []manifests.Need) ([]manifests.Need, error) {
	slices.SortStableFunc(needs, func(a, b manifests.Need) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Ref, b.Ref), a.Origin.Compare(b.Origin))
	})
	merged := []manifests.Need{}
	var conflicts []error
	for _, need := range needs {
		last := len(merged) - 1
		if last < 0 || merged[last].Kind != need.Kind || merged[last].Ref != need.Ref {
			merged = append(merged, need)
			continue
		}
		first := &merged[last]
		if first.Checksum != "" && need.Checksum != "" && first.Checksum != need.Checksum {
			conflicts = append(conflicts, fmt.Errorf("%s is needed with two checksums: %s for %s, and %s for %s",
				need.Ref, first.Checksum, first.Why, need.Checksum, need.Why))
		}
		first.Checksum = cmp.Or(first.Checksum, need.Checksum)
		first.Platforms = sorted.Set(slices.Concat(first.Platforms, need.Platforms))
	}
	return merged, errors.Join(conflicts...)
}

// checkRefs refuses, before anything is fetched, the names that could not be fetched or served.
func checkRefs(needs []manifests.Need) error {
	var problems []error
	for _, need := range needs {
		if _, err := need.Parse(); err != nil {
			problems = append(problems, fmt.Errorf("%s: %w; correct it, or list it under exclude", need.Why, err))
		}
	}
	return errors.Join(problems...)
}
