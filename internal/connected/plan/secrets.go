package plan

import (
	"cmp"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/manifests"
)

// findSecrets makes a gap of each secret in the spec's vars and in the plan's URLs. It takes those URLs
// out of the plan, before anything fetches or prints them.
func (p *planner) findSecrets() error {
	var vars yaml.Node
	if err := yaml.Unmarshal([]byte(p.Spec.Vars), &vars); err != nil {
		return err
	}
	found := secret.InYAML(&vars)
	for i := range found {
		found[i].Line = 0 // These are not the line numbers of the spec's file.
	}
	source := secret.Source{ID: "vars", Name: "vars", Fix: "set it in the inventory, which is never packed"}
	gaps, err := source.Gaps(found)
	p.plan.Gaps.Add(gaps...)

	p.plan.Wants.Downloads = p.withoutTokens(p.plan.Wants.Downloads)
	p.scans = slices.DeleteFunc(p.scans, func(scan *imageScan) bool {
		return secret.InURL(scan.need.Ref) && !slices.ContainsFunc(p.plan.Wants.Downloads, hasRef(scan.need.Ref))
	})
	return err
}

func (p *planner) withoutTokens(needs []manifests.Need) []manifests.Need {
	return slices.DeleteFunc(needs, func(need manifests.Need) bool { return p.withholds(need) })
}

// withholds reports whether a need's URL has a token that the spec does not waive, and adds its gap.
func (p *planner) withholds(need manifests.Need) bool {
	if need.Kind.Info().PerPlatform || !secret.InURL(need.Ref) {
		return false
	}
	redacted := secret.Redact(need.Ref)
	if p.Spec.IsExternal(need) { // It stays in the inventory, and is never fetched here.
		need.Ref = redacted
		p.plan.LeftOut = append(p.plan.LeftOut, Omission{need, "external"})
		return true
	}
	for _, exclusion := range p.Spec.Exclude {
		if _, excluded := exclusion.Apply(need); excluded && exclusion.Arch == "" {
			need.Ref = redacted
			p.plan.LeftOut = append(p.plan.LeftOut, Omission{need, "excluded: " + exclusion.Reason})
			return true
		}
	}
	token := secret.URLGap(need.Ref, need.Why)
	p.plan.Gaps.Add(token)
	return !p.Spec.Waives(token.ID)
}

// findSecretsInValues makes a gap of each secret in the values that the spec gives an addon.
func (p *planner) findSecretsInValues(addon string, entry manifests.Addon, values manifests.Vars) error {
	source := secret.Source{
		ID:   string(addonSubject(addon)) + "/values",
		Name: cmp.Or(entry.ValuesFile, "the values of addon "+addon),
		Fix:  "keep it in a Secret that you make inside the gap, and give the chart that Secret's name",
	}
	found := secret.InFile("values.yaml", []byte(values))
	for i := range found {
		if entry.ValuesFile == "" {
			found[i].Line = 0 // These are not the line numbers of the spec's file.
		}
	}
	gaps, err := source.Gaps(found)
	p.plan.Gaps.Add(gaps...)
	return err
}
