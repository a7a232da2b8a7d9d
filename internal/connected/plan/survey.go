package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
)

// planSurveys asks for the newest version of each package that the spec's surveys found.
func (p *planner) planSurveys() {
	for i, node := range p.Spec.Nodes {
		installations := manifests.Installations(p.Surveys, p.Spec.Nodes, i)
		if len(installations) == 0 {
			continue
		}
		wanted := p.packagesOf(node)
		wanted.Installed = installations
		for _, name := range node.Surveyed {
			wanted.Updates = append(wanted.Updates, manifests.Need{
				Kind: manifests.KindPackage, Ref: name, Platforms: []string{node.Platform()},
				Origin: manifests.OriginSurvey, Why: manifests.WhyInstalled,
			})
		}
	}
	for i, survey := range p.Surveys {
		for _, host := range survey.Hosts {
			if host.NodeIn(p.Spec.Nodes) < 0 {
				p.plan.Gaps.Add(unlistedSystemGap(p.Spec.Survey[i], host))
			}
		}
	}
}

func unlistedSystemGap(file string, host manifests.SurveyedHost) gap.Gap {
	return gap.Gap{
		ID: "survey-nodes:" + host.Platform(),
		What: fmt.Sprintf("%s says that %s is %s, which matches no entry of nodes, so the bundle lacks its updates",
			file, host.Name, host.Platform()),
		Fix: "add an entry with that os and arch to the spec's nodes",
	}
}

// noteSurveyedMisses names the files and images that a site lacked, and that this plan lacks too.
// Any client of a site can cause a miss, so none is carried unasked.
func (p *planner) noteSurveyedMisses() {
	const shown = 5
	planned := map[string]bool{}
	for _, need := range p.plan.Wants.Downloads {
		planned[need.Reference().Key] = true
	}
	for i, survey := range p.Surveys {
		var open []string
		for _, miss := range survey.Misses {
			need := manifests.Need{Kind: miss.Kind, Ref: miss.Ref}
			isDownload := slices.Contains([]manifests.Kind{manifests.KindFile, manifests.KindImage}, miss.Kind)
			if isDownload && !planned[need.Reference().Key] && !p.Spec.IsExternal(need) && !p.excludes(need) {
				open = append(open, text.Printable(miss.Ref))
			}
		}
		if len(open) > shown {
			open = append(open[:shown], fmt.Sprintf("and %d more", len(open)-shown))
		}
		if len(open) > 0 {
			p.warnf("%s has misses that this plan lacks too: %s; add those that you need to extra",
				p.Spec.Survey[i], strings.Join(open, ", "))
		}
	}
}
