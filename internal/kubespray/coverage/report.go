package coverage

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/kubespray/ansible"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/secret/vault"
	"github.com/spraycan/spraycan/internal/sorted"
	"github.com/spraycan/spraycan/manifests"
)

// Problem completes a sentence about a need.
type Problem string

// The problems that need no details.
const (
	Absent  Problem = "is not in the bundle"
	Outside Problem = "would be fetched from outside the site"
)

// Shortfall is an artifact that a deployment would stop at. Its Platforms are those that fall short.
type Shortfall struct {
	manifests.Need
	Problem Problem `json:"problem"`
	fix     fix
}

// fix is the part of the spec that fixes a shortfall.
type fix int

const (
	addToExtra fix = iota
	addToNodes
	addToPackages
	notInSpec
)

// Report is how far a bundle covers a cluster. One with shortfalls or gaps is an error of the kind [fault.Missing].
type Report struct {
	ID      string      `json:"bundle"`
	Missing []Shortfall `json:"missing"`
	// Gaps are those of the inventory. [Report.Judge] leaves the ones that stop a command.
	Gaps     gap.List `json:"gaps"`
	Warnings []string `json:"warnings,omitempty"`
	// Waived are the gaps that the lock waives.
	Waived gap.List `json:"waived,omitempty"`
	// Tolerated are the gaps that pass only because the lock predates gaps.
	Tolerated gap.List        `json:"-"`
	Plan      *kubespray.Plan `json:"-"`
	// InManifests are the images that the plan's manifests name.
	InManifests []manifests.Need `json:"-"`

	// carried tells, for the key of each need, whether the spec has it carried.
	carried map[string]bool
	// nodes are those of the bundle's spec.
	nodes []manifests.Node
}

// Lists reports whether the cluster needs something from the bundle.
func (r *Report) Lists(need manifests.Need) bool { return r.carried[key(need)] }

// LeavesOut reports whether the cluster needs something that the spec excludes or calls external.
func (r *Report) LeavesOut(need manifests.Need) bool {
	carried, needed := r.carried[key(need)]
	return needed && !carried
}

// Add notes a need that the bundle does not meet.
func (r *Report) Add(need manifests.Need, problem Problem) {
	r.add(need, problem, addToExtra)
}

// AddOutside notes a need that nodes would not ask the site for, so that no line of the spec helps.
func (r *Report) AddOutside(need manifests.Need, problem Problem) {
	r.add(need, problem, notInSpec)
}

func (r *Report) add(need manifests.Need, problem Problem, fix fix) {
	need.Ref = secret.Redact(need.Ref)
	r.Missing = append(r.Missing, Shortfall{need, problem, fix})
}

// Judge drops the gaps that the lock waives, and turns those that it tolerates into warnings.
func (r *Report) Judge(lock *manifests.Lock) {
	stopping, tolerated := lock.Judge(r.Gaps)
	r.Waived = slices.DeleteFunc(slices.Clone(r.Gaps), func(g gap.Gap) bool { return !lock.Waives(g.ID) })
	r.Gaps = append(gap.List{}, stopping...)
	r.Tolerated = tolerated
	for _, g := range tolerated {
		r.Warnings = append(r.Warnings, g.Warning())
	}
}

// Err returns the report if it has shortfalls or gaps.
func (r *Report) Err() error {
	if len(r.Missing) == 0 && len(r.Gaps) == 0 {
		return nil
	}
	return fault.Missing.Wrap(r)
}

func (r *Report) Error() string {
	return r.Summary() + "\n" + strings.TrimSpace(r.Details())
}

// Summary says what is wrong and what to do.
func (r *Report) Summary() string {
	if slices.ContainsFunc(slices.Concat(r.Gaps, r.Waived), ansible.IsVaultGap) {
		return fmt.Sprintf("bundle %s cannot be compared with this inventory, because a vault was not read; %s",
			r.ID, vault.HowToGive)
	}
	if len(r.Missing) == 0 {
		return fmt.Sprintf("bundle %s may not cover this inventory; fix each gap, "+
			"or waive it in the spec and build again", r.ID)
	}
	return fmt.Sprintf("bundle %s does not cover this inventory; build it again with this inventory, "+
		"or list under external what is inside the gap", r.ID)
}

// Details lists the gaps and the shortfalls, and the lines that would fix them.
func (r *Report) Details() string {
	// Without the vault's values, the shortfalls may be those of a cluster that nobody wants.
	if slices.ContainsFunc(r.Gaps, ansible.IsVaultGap) {
		return r.Gaps.Error() + "\n"
	}
	var out strings.Builder
	if len(r.Gaps) > 0 {
		out.WriteString(r.Gaps.Error() + "\n")
	}
	for _, missing := range r.Missing {
		fmt.Fprintf(&out, "%s %s %s (%s)\n", missing.Kind, missing.Ref, missing.Problem, missing.Why)
	}
	if lines := r.SpecLines(); lines != "" {
		out.WriteString("\n# Add this inventory to the spec's inventories, " +
			"which also brings the images inside a new chart or manifest.\n" +
			"# Or add these lines at the end of the spec:\n" + lines)
	}
	return out.String()
}

// SpecLines returns the YAML that adds to a spec what the bundle lacks.
func (r *Report) SpecLines() string {
	var nodes []string
	lists := map[manifests.Kind][]string{}
	packages := map[string][]string{}
	for _, missing := range r.Missing {
		switch missing.fix {
		case notInSpec:
		case addToNodes:
			for _, platform := range missing.Platforms {
				for _, item := range manifests.NodeItems(r.nodes, strings.TrimPrefix(platform, "linux/")) {
					nodes = append(nodes, "  - "+item+"\n")
				}
			}
		case addToPackages:
			packages[missing.Platforms[0]] = append(packages[missing.Platforms[0]], missing.Ref)
		case addToExtra:
			lists[missing.Kind] = append(lists[missing.Kind], "    - "+missing.ExtraItem()+"\n")
		}
	}
	for platform, requests := range packages {
		nodes = append(nodes, "  - "+manifests.PackagesItem(platform, sorted.Set(requests))+"\n")
	}
	extra := ""
	for _, info := range manifests.Kinds() {
		extra += section("  "+info.ExtraKey, lists[info.Kind]...)
	}
	return section("nodes", nodes...) + section("extra", extra)
}

func section(key string, lines ...string) string {
	body := strings.Join(sorted.Set(lines), "")
	if body == "" {
		return ""
	}
	return key + ":\n" + body
}
