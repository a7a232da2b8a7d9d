package plan

import (
	"slices"

	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror"
)

// addPackages adds the packages and repositories that kubespray needs on one kind of node.
func (p *planner) addPackages(found kubespray.NodePackages) {
	for _, pkg := range found.Packages {
		request := found.Node.Packaging().Request(pkg.Name, pkg.Version)
		p.addPackage(found.Node, request, manifests.OriginRole, pkg.Why, pkg.Precaution)
	}
	wanted := p.packagesOf(found.Node)
	for _, added := range found.Repositories {
		repo := manifests.Repo{URL: added.URL, Components: added.Components}
		if added.Suite != "" {
			repo.Suites = []string{added.Suite}
		}
		if added.KeyURL != "" {
			repo.Keys = []string{added.KeyURL}
			if len(added.Fingerprints) == 1 { // as kubespray does, trust only that key of the file
				repo.Keys[0] += "#" + added.Fingerprints[0]
			}
		}
		if !slices.ContainsFunc(wanted.Repos, func(r manifests.Repo) bool { return r.URL == repo.URL }) {
			wanted.Repos = append(wanted.Repos, repo)
		}
	}
}

// addPackage asks for a package, which stays optional only as long as everyone who asks can do without.
func (p *planner) addPackage(node manifests.Node, request string, origin manifests.Origin, why string, optional bool) {
	wanted := p.packagesOf(node)
	if !optional {
		wanted.Optional = slices.DeleteFunc(wanted.Optional, func(name string) bool { return name == request })
	}
	if slices.ContainsFunc(wanted.Needs, hasRef(request)) {
		return
	}
	if optional {
		wanted.Optional = append(wanted.Optional, request)
	}
	wanted.Needs = append(wanted.Needs, manifests.Need{
		Kind:      manifests.KindPackage,
		Ref:       request,
		Platforms: []string{node.Platform()},
		Origin:    origin,
		Why:       why,
	})
	slices.SortFunc(wanted.Needs, manifests.Need.Compare)
}

func (p *planner) packagesOf(node manifests.Node) *mirror.Packages {
	i := slices.IndexFunc(p.plan.Wants.Packages, func(wanted mirror.Packages) bool {
		return wanted.Node.Platform() == node.Platform()
	})
	if i < 0 {
		i = len(p.plan.Wants.Packages)
		p.plan.Wants.Packages = append(p.plan.Wants.Packages, mirror.Packages{Node: node})
	}
	return &p.plan.Wants.Packages[i]
}
