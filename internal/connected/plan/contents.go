package plan

import (
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/internal/yamlfile"
	"github.com/spraycan/spraycan/manifests"
)

const maxValuesSize = 4 << 20

// contents are what one addon, or one key of the spec, asks for.
type contents struct {
	origin manifests.Origin
	why    string // such as "addon rook"

	// The plan looks inside these for images. Their Platforms and Why may be left empty.
	charts    []kubespray.Release
	manifests []kubespray.Manifest
	// ignore names what is found there and is no image to carry. "*" stands for any text, and a
	// name without a tag for all its tags.
	ignore []string
	// replaced are the images, each with its one tag, in whose place others run.
	replaced []string

	images []string
	files  []manifests.File
}

// include adds contents to the plan, for every cluster planned so far and all their architectures.
func (p *planner) include(c contents) {
	platforms := p.platforms()
	add := func(need manifests.Need) {
		need.Origin = c.origin
		need.Why = c.why
		p.plan.Wants.Downloads = append(p.plan.Wants.Downloads, need)
	}
	for _, file := range c.files {
		add(manifests.Need{Kind: manifests.KindFile, Ref: file.URL, Checksum: file.Checksum})
	}
	for _, image := range c.images {
		add(manifests.Need{Kind: manifests.KindImage, Ref: image, Platforms: platforms})
	}
	for _, chart := range c.charts {
		add(manifests.Need{Kind: manifests.KindChart, Ref: chart.Ref()})
	}
	for _, manifest := range c.manifests {
		if manifest.URL != "" {
			add(manifests.Need{Kind: manifests.KindFile, Ref: manifest.URL})
		}
	}
	p.queueScans(c, platforms, p.plan.KubeVersions)
}

// values returns the Helm values of an entry of the spec, which has them inline or names a file.
func (p *planner) values(inline manifests.Vars, file string) (manifests.Vars, error) {
	if file == "" {
		return inline, nil
	}
	data, err := text.ReadFile(p.Spec.Path(file), maxValuesSize)
	if err != nil {
		return "", fault.Usage.Errorf("values: %w", err)
	}
	if err := yamlfile.Mapping(data); err != nil {
		return "", fault.Usage.Errorf("values: %s is not a YAML mapping: %w", file, err)
	}
	return manifests.Vars(data), nil
}
