package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/imagescan"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/manifests"
)

func (scan *imageScan) needOf(image imagescan.Image) manifests.Need {
	return manifests.Need{
		Kind:      manifests.KindImage,
		Ref:       image.Ref,
		Platforms: scan.platforms,
		Origin:    scan.need.Origin,
		Why:       fmt.Sprintf("%s; in %s: %s", scan.need.Why, scan.name, image.Where()),
	}
}

// addFound adds the images that a scan has found, but for those that are ignored or replaced.
func (p *planner) addFound(scan *imageScan) {
	images := scan.found.Images
	if p.RebuildsEarlierPlan() {
		images = p.asFoundEarlier(scan)
	}
	for _, image := range images {
		need := scan.needOf(image)
		switch {
		case ignores(scan.ignore, need):
			p.leaveOutOnce(need, "ignored by "+scan.need.Why)
		case scan.replaces(image.Ref):
			p.leaveOutOnce(need, "replaced by "+scan.need.Why)
		default:
			p.plan.Wants.Downloads = append(p.plan.Wants.Downloads, need)
		}
	}
}

// asFoundEarlier returns the images that a scan had before v0.3.0, and warns of those that the lock lacks.
func (p *planner) asFoundEarlier(scan *imageScan) []imagescan.Image {
	pinned := p.Earlier.Find(manifests.KindImage)
	for _, image := range scan.found.Images {
		need := scan.needOf(image)
		isPinned := slices.ContainsFunc(pinned, func(a manifests.Artifact) bool { return sameImage(a.Ref, image.Ref) })
		isLeftOut := p.excludes(need) || p.Spec.IsExternal(need) || ignores(scan.ignore, need)
		if image.Indirect && !isPinned && !isLeftOut {
			p.warnf("the lock lacks the image %s (%s), as an earlier spraycan did not find it; run `spraycan lock`",
				need.Ref, need.Why)
		}
	}
	return scan.found.Written()
}

// leaveOutUnused lists the images that are named and do not run, unless the plan has them anyway.
func (p *planner) leaveOutUnused() {
	for _, scan := range p.scans {
		if scan.err != nil {
			continue
		}
		for _, image := range scan.found.Optional() {
			isSame := func(need manifests.Need) bool { return sameImage(need.Ref, image.Ref) }
			if !slices.ContainsFunc(p.plan.Wants.Downloads, isSame) {
				reason := fmt.Sprintf("%s; to carry it, add `extra: {images: [%q]}`", image.Reason, image.Ref)
				p.leaveOutOnce(scan.needOf(image), reason)
			}
		}
	}
}

// replaces reports whether another image will run in place of this one. An image that the text
// gives in parts, such as a repository and a tag, cannot be replaced.
func (scan *imageScan) replaces(image string) bool {
	listed := slices.ContainsFunc(scan.replaced, func(from string) bool { return sameImage(from, image) })
	return listed && strings.Contains(scan.text, image)
}

func (p *planner) leaveOutOnce(need manifests.Need, reason string) {
	if !slices.ContainsFunc(p.plan.LeftOut, func(known Omission) bool { return known.Ref == need.Ref }) {
		p.plan.LeftOut = append(p.plan.LeftOut, Omission{need, reason})
	}
}

func hasRef(ref string) func(manifests.Need) bool {
	return func(need manifests.Need) bool { return need.Ref == ref }
}

// ignores reports whether a pattern matches the need. One without a tag stands for all tags and digests.
func ignores(patterns []string, need manifests.Need) bool {
	for _, pattern := range patterns {
		for _, suffix := range []string{"", ":*", "@*"} {
			exclusion := manifests.Exclusion{Ref: pattern + suffix}
			if exclusion.Matches(need) {
				return true
			}
		}
	}
	return false
}

func sameImage(a, b string) bool {
	first, firstErr := layout.ParseImage(a)
	second, secondErr := layout.ParseImage(b)
	return firstErr == nil && secondErr == nil && first.String() == second.String()
}
