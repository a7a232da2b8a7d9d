package build

import (
	"cmp"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/manifests"
)

// findSecrets makes a gap of each secret in the spec's vars and in the plan's URLs. It takes those URLs
// out of the plan, before anything fetches or prints them.
func (b *Builder) findSecrets(plan *Plan) error {
	var vars yaml.Node
	if err := yaml.Unmarshal([]byte(b.spec.Vars), &vars); err != nil {
		return err
	}
	found := secret.InYAML(&vars)
	for i := range found {
		found[i].Line = 0 // Those of the spec differ.
	}
	source := secret.Source{ID: "vars", Name: "vars", Fix: "set it in the inventory, which is never packed"}
	gaps, err := source.Gaps(found)
	plan.Gaps.Add(gaps...)

	plan.wants.Downloads = b.withoutTokens(plan, plan.wants.Downloads)
	plan.looks = slices.DeleteFunc(plan.looks, func(l *look) bool {
		return secret.InURL(l.need.Ref) && !slices.ContainsFunc(plan.wants.Downloads, func(need manifests.Need) bool {
			return need.Ref == l.need.Ref
		})
	})
	return err
}

func (b *Builder) withoutTokens(plan *Plan, needs []manifests.Need) []manifests.Need {
	return slices.DeleteFunc(needs, func(need manifests.Need) bool { return b.withholds(plan, need) })
}

// withholds reports whether a need's URL has a token that the spec does not waive, and adds its gap.
func (b *Builder) withholds(plan *Plan, need manifests.Need) bool {
	if need.Kind == manifests.KindImage || !secret.InURL(need.Ref) {
		return false
	}
	redacted := secret.Redact(need.Ref)
	if b.spec.IsExternal(need) { // It stays in the inventory, and is never fetched here.
		need.Ref = redacted
		plan.LeftOut = append(plan.LeftOut, Omission{need, "external"})
		return true
	}
	for _, exclusion := range b.spec.Exclude {
		if _, excluded := exclusion.Apply(need); excluded && exclusion.Arch == "" {
			need.Ref = redacted
			plan.LeftOut = append(plan.LeftOut, Omission{need, "excluded: " + exclusion.Reason})
			return true
		}
	}
	token := secret.URLGap(need.Ref, need.Why)
	plan.Gaps.Add(token)
	return !b.spec.Waives(token.ID)
}

// findSecretsInValues makes a gap of each secret in the values that the spec gives an addon.
func (p *Plan) findSecretsInValues(addon string, entry manifests.Addon, values manifests.Vars) error {
	source := secret.Source{
		ID:   string(addonSubject(addon)) + "/values",
		Name: cmp.Or(entry.ValuesFile, "the values of addon "+addon),
		Fix:  "keep it in a Secret that you make inside the gap, and give the chart that Secret's name",
	}
	found := secret.InFile("values.yaml", []byte(values))
	for i := range found {
		if entry.ValuesFile == "" {
			found[i].Line = 0 // Those of the spec differ.
		}
	}
	gaps, err := source.Gaps(found)
	p.Gaps.Add(gaps...)
	return err
}
