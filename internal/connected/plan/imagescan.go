package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/imagescan"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror"
)

const parallelScans = 4

// imageScan is a chart or manifest whose images are yet to be found.
type imageScan struct {
	// need has no ref for a manifest that is given as text.
	need    manifests.Need
	text    string
	release mirror.Release

	name      string
	platforms []string
	ignore    []string
	replaced  []string

	found []imagescan.Image
	err   error
}

// queueScans notes the charts and manifests of c, and each chart once for every version of Kubernetes.
func (p *planner) queueScans(c contents, platforms, kubeVersions []string) {
	add := func(l imageScan, why string, own []string) {
		l.need.Origin, l.need.Why, l.ignore, l.replaced = c.origin, cmp.Or(why, c.why), c.ignore, c.replaced
		if l.platforms = own; len(own) == 0 {
			l.platforms = platforms
		}
		p.scans = append(p.scans, &l)
	}
	if len(kubeVersions) == 0 {
		kubeVersions = []string{""}
	}
	for _, chart := range c.charts {
		for _, version := range kubeVersions {
			add(imageScan{
				need: manifests.Need{Kind: manifests.KindChart, Ref: chart.Ref()}, name: "chart " + chart.Name,
				release: mirror.Release{Name: chart.Release, Namespace: chart.Namespace, Values: chart.Values, KubeVersion: version},
			}, chart.Why, chart.Platforms)
		}
	}
	for _, m := range c.manifests {
		add(imageScan{need: manifests.Need{Kind: manifests.KindFile, Ref: m.URL}, text: m.Text, name: cmp.Or(m.Name, m.URL)}, m.Why, m.Platforms)
	}
}

// scanForImages adds the images of the plan's charts and manifests. It goes on after a failure, and
// takes what failed out of the plan, so that it is reported once.
func (p *planner) scanForImages(ctx context.Context) error {
	p.scans = slices.DeleteFunc(p.scans, func(l *imageScan) bool { return !p.prepare(l) })
	var group errgroup.Group
	group.SetLimit(parallelScans)
	for _, l := range p.scans {
		group.Go(func() error {
			l.found, l.err = p.search(ctx, l)
			return nil
		})
	}
	_ = group.Wait() // each look keeps its own error
	var failures []error
	for _, l := range p.scans {
		l.err = p.Vault.MaskError(l.err) // helm may quote a value.
		switch {
		case l.err == nil:
			p.addFound(l)
		case errors.Is(l.err, mirror.ErrOffline):
			p.plan.Gaps.Add(notCached(l.need.Ref, l.err))
		case l.need.Ref == "" && l.need.Origin == manifests.OriginRole: // a template that only Ansible can render
			p.plan.Gaps.Add(kubespray.NotSearched(l.name, l.err.Error(), kubespray.ListByHand))
		case !slices.ContainsFunc(failures, func(known error) bool { return known.Error() == l.err.Error() }):
			failures = append(failures, l.err)
			p.plan.Wants.Downloads = slices.DeleteFunc(p.plan.Wants.Downloads, func(need manifests.Need) bool { return need.Ref == l.need.Ref })
		}
	}
	return errors.Join(failures...)
}

// prepare gives a look its checksum and its helm, and reports whether the spec lets it be fetched.
func (p *planner) prepare(l *imageScan) bool {
	if l.need.Ref == "" {
		return true
	}
	if p.excludes(l.need) {
		return false
	}
	if p.Spec.IsExternal(l.need) {
		p.plan.Gaps.Add(kubespray.NotSearched(l.need.Ref, "it is external", kubespray.ListByHand))
		return false
	}
	for _, need := range p.plan.Wants.Downloads {
		if need.Kind == l.need.Kind && need.Ref == l.need.Ref {
			l.need.Checksum = cmp.Or(l.need.Checksum, need.Checksum)
		}
	}
	if l.need.Kind == manifests.KindChart {
		l.release.Chart, l.release.Helm = l.need, pinnedHelm(p.clusters)
	}
	return true
}

func (p *planner) search(ctx context.Context, l *imageScan) (found []imagescan.Image, err error) {
	manifest := []byte(l.text)
	switch {
	case l.need.Kind == manifests.KindChart:
		manifest, err = p.Mirror.Render(ctx, l.release)
	case l.need.Ref != "":
		manifest, err = p.Mirror.Read(ctx, l.need)
	}
	if err != nil {
		return nil, err
	}
	l.text = string(manifest)
	if found, err = imagescan.Images(manifest); err != nil {
		return nil, fault.Usage.Errorf("%s: %s cannot be searched for images: %w", l.need.Why, l.name, err)
	}
	return found, nil
}

func (p *planner) addFound(l *imageScan) {
	for _, image := range l.found {
		need := manifests.Need{
			Kind: manifests.KindImage, Ref: image.Ref, Platforms: l.platforms, Origin: l.need.Origin,
			Why: fmt.Sprintf("%s; in %s: %s", l.need.Why, l.name, image.Where()),
		}
		reason := ""
		switch {
		case ignores(l.ignore, need):
			reason = "ignored by "
		// An image that is given in parts keeps its name.
		case slices.ContainsFunc(l.replaced, func(from string) bool { return sameImage(from, image.Ref) }) && strings.Contains(l.text, image.Ref):
			reason = "replaced by "
		}
		if reason == "" {
			p.plan.Wants.Downloads = append(p.plan.Wants.Downloads, need)
		} else if !slices.ContainsFunc(p.plan.LeftOut, func(known Omission) bool { return known.Ref == need.Ref }) {
			p.plan.LeftOut = append(p.plan.LeftOut, Omission{need, reason + l.need.Why})
		}
	}
}

func ignores(patterns []string, need manifests.Need) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return slices.ContainsFunc([]string{"", ":*", "@*"}, func(rest string) bool { return manifests.Exclusion{Ref: pattern + rest}.Matches(need) })
	})
}

func sameImage(a, b string) bool {
	first, firstErr := layout.ParseImage(a)
	second, secondErr := layout.ParseImage(b)
	return firstErr == nil && secondErr == nil && first.String() == second.String()
}

var helmPlatform = regexp.MustCompile(`linux-\w+(\.tar\.gz)$`)

// pinnedHelm returns the helm that kubespray installs, for this machine, or nothing if it pins none.
func pinnedHelm(clusters []*kubespray.Cluster) manifests.File {
	for _, cluster := range clusters {
		target := cluster.Targets(cluster.FirstControlPlane())[0]
		url, err := target.Text("helm_download_url")
		if err != nil || !helmPlatform.MatchString(url) || strings.Contains(url, "helm-v2.") {
			continue
		}
		helm := manifests.File{URL: helmPlatform.ReplaceAllString(url, runtime.GOOS+"-"+runtime.GOARCH+"$1")}
		// kubespray has checksums for Linux only.
		if sum, err := target.Render("{{ helm_archive_checksums['" + runtime.GOARCH + "'][helm_version] }}"); err == nil && runtime.GOOS == "linux" {
			helm.Checksum = "sha256:" + strings.TrimPrefix(jinja.Str(sum), "sha256:")
		}
		return helm
	}
	return manifests.File{}
}
