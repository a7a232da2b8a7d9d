// Package plan works out what a bundle has to hold, and why. Start with [New].
package plan

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/spraycan/spraycan/internal/connected/project"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/sorted"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror"
)

// Plan is what a bundle has to hold, and why.
type Plan struct {
	Kubespray string           `json:"kubespray"`
	Artifacts []manifests.Need `json:"artifacts"`
	// LeftOut is what the spec's exclude and external keep out of the bundle.
	LeftOut  []Omission `json:"leftOut,omitempty"`
	Warnings []string   `json:"warnings,omitempty"`
	// Gaps are those that the spec does not waive.
	Gaps   gap.List `json:"gaps"`
	Waived gap.List `json:"waived,omitempty"`

	// Wants is what the mirror is asked to pin.
	Wants mirror.Wants `json:"-"`
	// Addons are packed into the cache already.
	Addons []manifests.LockedAddon `json:"-"`
	// KubeVersions are those of the clusters, each once and without a "v".
	KubeVersions []string `json:"-"`
}

// planner holds a plan while it is worked out.
type planner struct {
	*project.Project
	plan     *Plan
	clusters []*kubespray.Cluster
	// scans are the charts and manifests to search for images.
	scans []*imageScan
	// addonRefs are the images and URLs in the addons' hooks and scripts. Their Why says where.
	addonRefs []manifests.Need
	// addonNotes wait until their addon is packed.
	addonNotes []addonNotes
}

func (p *planner) warnf(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(p.plan.Warnings, warning) {
		p.plan.Warnings = append(p.plan.Warnings, warning)
	}
}

// New works out the plan. It fetches nothing but kubespray, and the charts and manifests to search for images.
func New(ctx context.Context, proj *project.Project) (plan *Plan, err error) {
	err = proj.RetryOnCacheDamage(func() error {
		source, err := Source(ctx, proj)
		if err != nil {
			return err
		}
		plan, err = FromSource(ctx, proj, source)
		return err
	})
	return plan, err
}

// FromSource works out the plan for the files of kubespray, which are nil if there are none.
// When only some charts or manifests fail, it returns the rest of the plan with their errors.
func FromSource(ctx context.Context, proj *project.Project, source fs.FS) (*Plan, error) {
	p := &planner{Project: proj, plan: &Plan{Artifacts: []manifests.Need{}}}
	return p.run(ctx, source)
}

// run gathers what is needed, applies the spec's policy to it, and then looks for gaps.
func (p *planner) run(ctx context.Context, source fs.FS) (*Plan, error) {
	if k := p.Spec.Kubespray; k != nil {
		p.plan.Kubespray = k.Version
		p.plan.Artifacts = append(p.plan.Artifacts, p.Mirror.SourceNeed())
		if source == nil {
			p.plan.Gaps.Add(gap.Gap{
				ID:   "not-cached:kubespray",
				What: fmt.Sprintf("kubespray %s is not in the cache, so this plan lacks all that it needs", k.Version),
				Fix:  "plan once without --offline",
			})
		} else if err := p.planKubespray(source); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(p.planAddons(ctx), p.planExtras(ctx)); err != nil {
		return nil, err
	}
	p.planSurveys()
	p.planHelm()
	if err := p.findSecrets(); err != nil {
		return nil, err
	}
	p.applyAccept()
	p.checkOfflineServers()
	failures := p.scanForImages(ctx)
	if err := p.applyPolicy(); err != nil {
		return nil, errors.Join(failures, fault.Usage.Wrap(err))
	}
	if err := p.checkLocal(ctx); err != nil {
		return nil, errors.Join(failures, err)
	}
	requests, err := p.Mirror.Requests(p.plan.Wants)
	if err != nil {
		return nil, err
	}
	requests = p.withoutTokens(slices.Concat(p.plan.Artifacts, requests))
	p.plan.Artifacts, err = merge(slices.Concat(p.plan.Wants.Downloads, requests))
	if err != nil {
		return nil, err
	}
	p.checkAddonRefs(p.Spec.Policy)
	p.noteSurveyedMisses()
	failures = errors.Join(failures, p.findGaps(ctx, source))
	p.setWaivedAside()
	for _, warning := range p.plan.Warnings {
		p.WarnOnce(warning)
	}
	return p.plan, failures
}

func (p *planner) planExtras(ctx context.Context) error {
	dir := home(p.Spec.Dir)
	extra := p.Spec.Extra
	var charts []kubespray.Release
	files, filesErr := p.openFiles(dir, extra.Files)
	images, imagesErr := p.openImages(ctx, dir, extra.Images)
	problems := []error{filesErr, imagesErr, p.planSpecPackages(ctx)}
	for _, entry := range extra.Charts {
		chart, err := p.openChart(dir, entry)
		problems = append(problems, err)
		chart.Values, err = p.values(chart.Values, chart.ValuesFile)
		charts = append(charts, kubespray.Release{Chart: chart})
		problems = append(problems, err)
	}
	p.include(contents{origin: manifests.OriginExtra, why: "extra.files", files: files})
	p.include(contents{origin: manifests.OriginExtra, why: "extra.images", images: imageNames(images)})
	p.include(contents{origin: manifests.OriginExtra, why: "extra.charts", charts: charts})
	return errors.Join(problems...)
}

// platforms are those of the spec's nodes, and of any host that states an architecture of its own.
func (p *planner) platforms() (platforms []string) {
	for _, node := range p.Spec.Nodes {
		platforms = append(platforms, "linux/"+node.Arch)
	}
	for _, need := range p.plan.Wants.Downloads {
		if need.Kind.Info().PerPlatform {
			platforms = append(platforms, need.Platforms...)
		}
	}
	if len(platforms) == 0 {
		return []string{"linux/amd64"}
	}
	return sorted.Set(platforms)
}
