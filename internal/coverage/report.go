package coverage

import (
	"fmt"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/kubespray"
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

// Gap is something that a deployment would stop at. Its Platforms are those that fall short.
type Gap struct {
	manifests.Need
	Problem Problem `json:"problem"`
}

// Report is how far a bundle covers a cluster. One with gaps is an error of the kind [fault.Missing].
type Report struct {
	ID       string          `json:"bundle"`
	Missing  []Gap           `json:"missing"`
	Warnings []string        `json:"warnings,omitempty"`
	Plan     *kubespray.Plan `json:"-"`
	// InManifests are the images that the plan's manifests name.
	InManifests []manifests.Need `json:"-"`

	// carried tells, for the key of each need, whether the spec has it carried.
	carried map[string]bool
}

// Lists reports whether the cluster needs something from the bundle.
func (r *Report) Lists(need manifests.Need) bool { return r.carried[key(need)] }

// LeavesOut reports whether the cluster needs something that the spec excludes or calls external.
func (r *Report) LeavesOut(need manifests.Need) bool {
	carried, needed := r.carried[key(need)]
	return needed && !carried
}

// Add notes a gap.
func (r *Report) Add(need manifests.Need, problem Problem) {
	r.Missing = append(r.Missing, Gap{need, problem})
}

// Err returns the report if it has gaps.
func (r *Report) Err() error {
	if len(r.Missing) == 0 {
		return nil
	}
	return fault.Missing.Wrap(r)
}

func (r *Report) Error() string {
	return r.Summary() + "\n" + strings.TrimSpace(r.Details())
}

// Summary says what is wrong and what to do.
func (r *Report) Summary() string {
	return fmt.Sprintf("bundle %s does not cover this inventory; build it again with this inventory, or list under external what is inside the gap", r.ID)
}

// Details lists the gaps, and the lines that would close them.
func (r *Report) Details() string {
	var out strings.Builder
	for _, gap := range r.Missing {
		fmt.Fprintf(&out, "%s %s %s (%s)\n", gap.Kind, gap.Ref, gap.Problem, gap.Why)
	}
	if lines := r.SpecLines(); lines != "" {
		out.WriteString("\n# Add this inventory to the spec's inventories, which also brings the images inside a new chart or manifest.\n" +
			"# Or add these lines to the spec:\n" + lines)
	}
	return out.String()
}

// SpecLines returns the YAML that adds to a spec what the bundle lacks.
func (r *Report) SpecLines() string {
	var nodes []string
	lists := map[manifests.Kind][]string{}
	for _, gap := range r.Missing {
		switch {
		case strings.HasPrefix(string(gap.Problem), string(Outside)):
		case gap.Kind == manifests.KindImage && gap.Problem != Absent:
			for _, platform := range gap.Platforms {
				nodes = append(nodes, "  - {arch: "+strings.TrimPrefix(platform, "linux/")+"}\n")
			}
		default:
			lists[gap.Kind] = append(lists[gap.Kind], "    - "+specItem(gap.Need)+"\n")
		}
	}
	extra := ""
	for _, kind := range []manifests.Kind{manifests.KindFile, manifests.KindImage, manifests.KindChart, manifests.KindPackage} {
		extra += section("  "+string(kind)+"s", lists[kind]...)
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

// specItem quotes as Go does, whose escapes are all valid in YAML.
func specItem(need manifests.Need) string {
	if chart, err := manifests.ParseChart(need.Ref); need.Kind == manifests.KindChart && err == nil {
		return fmt.Sprintf("{repo: %q, name: %q, version: %q}", chart.Repo, chart.Name, chart.Version)
	}
	switch {
	case need.Kind != manifests.KindFile:
		return fmt.Sprintf("%q", need.Ref)
	case need.Checksum == "":
		return fmt.Sprintf("{url: %q}", need.Ref)
	}
	return fmt.Sprintf("{url: %q, checksum: %q}", need.Ref, need.Checksum)
}
