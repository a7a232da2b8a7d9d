package kubespray

import (
	"slices"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/gap"
)

// UnreadVaults returns a gap for each vault that was needed so far, and that no password was given for.
func (c *Cluster) UnreadVaults() gap.List { return c.play.Unread() }

// despiteVaults makes a plan without what depends on a vault that was not read, which becomes a gap.
// It refuses a plan that would show a secret of a vault.
func (c *Cluster) despiteVaults(makePlan func() (*Plan, error)) (*Plan, error) {
	var plan *Plan
	err := c.play.DespiteVaults(func() (err error) {
		plan, err = makePlan()
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, need := range plan.Needs {
		if err := c.play.CheckPublic(need.Ref); err != nil {
			return nil, fault.Usage.Wrap(err)
		}
	}
	plan.Gaps = slices.Clone(plan.Gaps)
	plan.Gaps.Add(c.UnreadVaults()...)
	return plan, nil
}

// VaultedIn returns a gap for each value of a vault that is part of an artifact's name, and may be a secret.
func (c *Cluster) VaultedIn(artifact string) gap.List { return c.play.VaultedIn(artifact) }
