package kubespray

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/sorted"
	"github.com/spraycan/spraycan/manifests"
)

// Plan lists the files, images and charts that a cluster needs.
type Plan struct {
	// KubeVersion is spelled as the tree spells it, and empty if the tree has none.
	KubeVersion string
	// Needs are sorted, with one for each kind and ref.
	Needs []manifests.Need
	// Charts and Manifests name further images, which take looking inside. Each chart is among Needs too.
	Charts    []Release
	Manifests []Manifest
	Literals  []Literal
	Warnings  []string
	// Gaps come from the inventory, and are asked again inside the air gap. TreeGaps come from
	// the tree and the spec alone, and are settled at the build.
	Gaps, TreeGaps gap.List
}

// Plan evaluates the download loop for every host, and the rules for what roles fetch outside it.
func (c *Cluster) Plan() (*Plan, error) { return c.despiteVaults(c.plan) }

func (c *Cluster) plan() (*Plan, error) {
	hosts, err := Each(c, planHost)
	if err != nil {
		return nil, err
	}
	u := &union{needs: map[needKey]manifests.Need{}}
	u.gaps.Add(c.gaps...)
	var platforms, delegates []string
	for _, host := range hosts {
		u.add(host.Value)
		if host.Value.inCluster {
			platforms = append(platforms, "linux/"+host.Node.Arch)
		}
		if slices.Contains(host.Hosts, host.Value.delegate) {
			delegates = append(delegates, host.Value.delegate)
		}
	}
	for _, delegate := range sorted.Set(delegates) {
		u.addHost(c, delegate, planDelegate, nil)
	}
	u.addHost(c, c.firstControlPlane, planWorkloads, sorted.Set(platforms))
	if err := errors.Join(u.failures...); err != nil {
		return nil, fault.Usage.Wrap(err)
	}
	var version string
	if first := c.FirstTarget(); first.Definition("kube_version") != nil {
		version, err = first.KubeVersion()
	}
	return &Plan{
		KubeVersion: version,
		Needs:       slices.SortedFunc(maps.Values(u.needs), manifests.Need.Compare),
		Charts:      u.charts, Manifests: u.manifests, Literals: u.literals,
		Warnings: slices.Concat(c.warnings, sorted.Set(u.warnings)),
		Gaps:     u.gaps, TreeGaps: u.treeGaps,
	}, err
}

type needKey struct {
	kind manifests.Kind
	ref  string
}

// union merges the needs of hosts.
type union struct {
	contents
	remarks
	needs map[needKey]manifests.Need
	// conflicts has the refs that were reported for having two checksums.
	conflicts []string
	failures  []error
}

// addHost adds a plan of one host, for the given platforms as well as its own.
func (u *union) addHost(c *Cluster, host string, plan func(*Target) (hostPlan, error), platforms []string) {
	for _, target := range c.Targets(host) {
		planned, err := plan(target)
		if err != nil {
			u.failures = append(u.failures, fmt.Errorf("host %s: %w", host, err))
			return
		}
		for i, need := range planned.needs {
			if !strings.Contains(need.Ref, target.Node.Arch) { // An image such as pause-amd64 has no other platform.
				planned.needs[i].Platforms = slices.Concat(need.Platforms, platforms)
			}
		}
		u.add(planned)
		u.merge(planned.contents, platforms)
	}
}

func (u *union) add(plan hostPlan) {
	u.warnings = append(u.warnings, plan.warnings...)
	u.gaps.Add(plan.gaps...)
	u.treeGaps.Add(plan.treeGaps...)
	for _, need := range plan.needs {
		key := needKey{need.Kind, need.Ref}
		merged, known := u.needs[key]
		if merged.Checksum != "" && need.Checksum != "" && merged.Checksum != need.Checksum {
			u.conflict(merged, need)
		}
		if !known || merged.Origin != manifests.OriginDownloads && need.Origin == manifests.OriginDownloads {
			merged.Kind = need.Kind
			merged.Ref = need.Ref
			merged.Origin = need.Origin
			merged.Why = need.Why
		}
		if merged.Checksum == "" {
			merged.Checksum = need.Checksum
		}
		merged.Platforms = sorted.Set(slices.Concat(merged.Platforms, need.Platforms))
		u.needs[key] = merged
	}
}

func (u *union) conflict(a, b manifests.Need) {
	if slices.Contains(u.conflicts, a.Ref) {
		return
	}
	u.conflicts = append(u.conflicts, a.Ref)
	u.failures = append(u.failures, fmt.Errorf("%s has two checksums, %s for %s and %s for %s; "+
		"if it differs by architecture, put {{ image_arch }} in the URL",
		secret.Redact(a.Ref), a.Checksum, a.Platforms[0], b.Checksum, b.Platforms[0]))
}
