package addon

import (
	"context"
	"fmt"
	"slices"

	"github.com/spraycan/spraycan/addons"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/helm"
	"github.com/spraycan/spraycan/internal/imagescan"
	"github.com/spraycan/spraycan/internal/sorted"
	"github.com/spraycan/spraycan/manifests"
)

// imageSearch finds the images that some addons run together.
type imageSearch struct {
	m                 *Manager
	helm, kubeVersion string
	// laterAPIs are those that a chart finds once all the addons are applied.
	laterAPIs []string
	// rendered has helm's output for each chart and release, as most are the same in both searches.
	rendered map[string][]byte
}

// foundImages is the result of a search.
type foundImages struct {
	findings []*imagescan.Findings
	// owners has the addon of each of the findings.
	owners  []*unpacked
	unknown []imagescan.Unknown
	apis    []string
}

func (f *foundImages) add(a *unpacked, found *imagescan.Findings) {
	f.findings = append(f.findings, found)
	f.owners = append(f.owners, a)
	f.apis = append(f.apis, found.APIs...)
}

// needs returns the images, as their addons replace them.
func (f foundImages) needs() (needs []manifests.Need) {
	for i, found := range f.findings {
		a := f.owners[i]
		for _, image := range found.Images {
			need := manifests.Need{Kind: manifests.KindImage, Ref: image.Ref}
			need.Why = "addon " + a.Name + ": " + image.Where()
			for from, to := range a.Replace {
				if fullName(from) == fullName(image.Ref) {
					need.Ref = to
				}
			}
			needs = append(needs, need)
		}
	}
	return needs
}

// search fails only for a chart with the environment's values. Applying reports what else cannot be read.
func (s *imageSearch) search(ctx context.Context, all []*unpacked, withValues bool) (f foundImages, err error) {
	for _, a := range all {
		for _, manifest := range a.Manifests {
			data, _ := s.m.manifest(a, manifest.URL)
			found, _ := imagescan.Search(data)
			f.add(a, found)
		}
		var own ownValues
		if withValues {
			own = a.own
		}
		for _, chart := range a.Charts {
			found, err := s.searchChart(ctx, chart, own, f.apis)
			switch {
			case ctx.Err() != nil:
				return f, ctx.Err()
			case err == nil:
				f.add(a, found)
			case own.text != "":
				return f, fmt.Errorf("addon %s: chart %s, with the environment's values: %w", a.Name, chart.Name, err)
			}
		}
	}
	var systems []string
	for _, node := range s.m.Bundle.Lock.Nodes {
		if node.OS != "" {
			systems = append(systems, node.OS)
		}
	}
	f.unknown = imagescan.AddOperands(f.findings, sorted.Set(systems))
	return f, nil
}

// searchChart searches a chart as it is installed after the APIs so far, and as it is upgraded later.
func (s *imageSearch) searchChart(
	ctx context.Context, chart addons.Chart, own ownValues, apis []string,
) (*imagescan.Findings, error) {
	path, archive, err := s.m.writeChart(chart)
	if err != nil {
		return nil, err
	}
	about, err := helm.Inspect(archive)
	if err != nil {
		return nil, err
	}
	values, err := helm.MergeFiles(chart.Values, own.text)
	if err != nil {
		return nil, own.hide(err)
	}
	render := func(apis []string) ([]byte, error) {
		return s.render(ctx, chart.Ref(), path, helm.Release{
			Name: chart.Release, Namespace: chart.Namespace, KubeVersion: s.kubeVersion, Values: values,
			APIs: slices.Concat(helm.BuiltinAPIs(s.kubeVersion), about.MayAskFor(apis)),
		})
	}
	rendered, err := render(apis)
	if err != nil && len(about.NamedAPIs()) > 0 { // The cluster may have a kind from elsewhere.
		rendered, err = render(slices.Concat(apis, about.NamedAPIs()))
	}
	if err != nil {
		return nil, fault.Usage.Wrap(own.hide(err))
	}
	if own.text != "" {
		later, _ := render(slices.Concat(apis, s.laterAPIs)) // What does not render runs nothing.
		rendered = slices.Concat(rendered, []byte("\n---\n"), later)
	}
	found, err := imagescan.Search(rendered)
	about.AddListed(found, rendered, values)
	return found, fault.Usage.Wrap(own.hide(err))
}

func (s *imageSearch) render(ctx context.Context, ref, path string, release helm.Release) ([]byte, error) {
	key := fmt.Sprint(ref, release)
	if rendered, known := s.rendered[key]; known {
		return rendered, nil
	}
	rendered, err := release.Render(ctx, s.helm, path)
	if err == nil {
		s.rendered[key] = rendered
	}
	return rendered, err
}
