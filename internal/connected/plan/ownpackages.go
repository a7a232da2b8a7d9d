package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/addons"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror"
)

// packageList is one list of packages in the spec or an addon.
type packageList struct {
	origin manifests.Origin
	why    string
	names  []string
	files  []*mirror.PackageFile
}

func (p *planner) openPackages(ctx context.Context, dir home, entries []manifests.Package) (packageList, error) {
	var list packageList
	var problems []error
	for _, entry := range entries {
		if entry.Path == "" {
			list.names = append(list.names, entry.Name)
			continue
		}
		keys := slices.Clone(entry.Keys)
		for i, key := range keys {
			if !strings.Contains(key, "://") && !strings.Contains(key, "\n") {
				keys[i] = dir.path(key)
			}
		}
		file, err := p.Mirror.AddPackage(ctx, dir.path(entry.Path), keys)
		if err == nil {
			list.files = append(list.files, file)
		}
		problems = append(problems, err)
	}
	return list, errors.Join(problems...)
}

// addFiles plans the files of a list that fit a node, and returns the requests that install them.
// A package that the list has only for other nodes is a gap, unless the node's family has a file of its own.
func (p *planner) addFiles(list packageList, node manifests.Node) (requests []manifests.Package, err error) {
	fitting := slices.DeleteFunc(slices.Clone(list.files), func(f *mirror.PackageFile) bool { return !f.Fits(node) })
	for _, file := range list.files {
		hasName := func(other *mirror.PackageFile) bool { return other.Name == file.Name }
		hasCounterpart := file.Packaging != node.Packaging() && len(fitting) > 0
		if !slices.ContainsFunc(fitting, hasName) && !hasCounterpart {
			p.plan.Gaps.Add(gap.Gap{
				ID: "package-file:" + node.Platform() + ":" + file.Name,
				What: fmt.Sprintf("%s has %s as %s, and no file of it that %s can install",
					list.why, file.Name, describeFile(file), node.Platform()),
				Fix: "add a file for that node, or list the package under the entry of nodes that it is for",
			})
		}
	}
	for _, file := range fitting {
		wanted := p.packagesOf(node)
		i := slices.IndexFunc(wanted.Files, func(other *mirror.PackageFile) bool { return other.Name == file.Name })
		if i >= 0 && wanted.Files[i].Blob != file.Blob {
			return nil, fault.Usage.Errorf("%s and %s are both the package %s for %s; keep one of them",
				wanted.Files[i].Path, file.Path, file.Name, node.Platform())
		}
		if i < 0 {
			wanted.Files = append(wanted.Files, file)
		}
		p.addPackage(node, file.Request(), list.origin, list.why, false)
		requests = append(requests, manifests.Package{Name: file.Request()})
	}
	return requests, nil
}

func describeFile(file *mirror.PackageFile) string {
	return fmt.Sprintf("an %s package for %s", file.Packaging, cmp.Or(file.Arch, "all architectures"))
}

// addNames plans the named packages of a list for a node, and returns their requests.
func (p *planner) addNames(list packageList, node manifests.Node) (requests []manifests.Package) {
	for _, name := range list.names {
		p.addPackage(node, name, list.origin, list.why, false)
		requests = append(requests, manifests.Package{Name: name})
	}
	return requests
}

func (p *planner) nodesWithOS() []manifests.Node {
	return slices.DeleteFunc(slices.Clone(p.Spec.Nodes), func(node manifests.Node) bool { return node.OS == "" })
}

// planSpecPackages plans extra.packages, and the packages of each kind of node.
func (p *planner) planSpecPackages(ctx context.Context) error {
	problems := []error{p.planSpecList(ctx, "extra.packages", p.Spec.Extra.Packages, p.nodesWithOS())}
	for _, node := range p.nodesWithOS() {
		problems = append(problems, p.planSpecList(ctx, "nodes[].packages", node.Packages, []manifests.Node{node}))
	}
	return errors.Join(problems...)
}

func (p *planner) planSpecList(
	ctx context.Context, key string, entries []manifests.Package, nodes []manifests.Node,
) error {
	list, err := p.openPackages(ctx, home(p.Spec.Dir), entries)
	if err != nil {
		return err
	}
	list.origin = manifests.OriginExtra
	list.why = key
	var problems []error
	var platforms []string
	for _, node := range nodes {
		platforms = append(platforms, node.Platform())
		p.addNames(list, node)
		_, err := p.addFiles(list, node)
		problems = append(problems, err)
	}
	for _, file := range list.files {
		if !slices.ContainsFunc(nodes, file.Fits) {
			problems = append(problems, fault.Usage.Errorf("%s is %s, which %s cannot install; "+
				"take the file for that system, or list it under the entry of nodes that it is for",
				file.Path, describeFile(file), strings.Join(platforms, " and ")))
		}
	}
	return errors.Join(problems...)
}

// planAddonPackages plans an addon's packages, and leaves in it the requests that a site makes: under Packages
// those for all nodes, and under Nodes the others, with an entry for each node of the spec.
func (p *planner) planAddonPackages(ctx context.Context, dir home, a *addons.Addon) error {
	if len(a.AllPackages()) > 0 && len(p.nodesWithOS()) == 0 {
		p.plan.Gaps.Add(noSystemGap(a))
		a.Packages = nil
		a.Nodes = nil
		return nil
	}
	var lists []packageList
	for _, entry := range append([]addons.Nodes{{Packages: a.Packages}}, a.Nodes...) {
		list, err := p.openPackages(ctx, dir, entry.Packages)
		if err != nil {
			return err
		}
		list.origin = manifests.OriginAddon
		list.why = "addon " + a.Name
		lists = append(lists, list)
	}
	common := lists[0]
	var settled []addons.Nodes
	for _, node := range p.Spec.Nodes {
		requests, err := p.planAddonNode(a, node, common, lists[1:])
		if err != nil {
			return err
		}
		settled = append(settled, addons.Nodes{OS: node.OS, Arch: node.Arch, Packages: requests})
	}
	a.Packages = slices.DeleteFunc(a.Packages, func(entry manifests.Package) bool { return entry.Path != "" })
	if len(a.Nodes) > 0 || len(common.files) > 0 {
		a.Nodes = settled
	}
	return nil
}

// planAddonNode returns the requests that are for one kind of node only. byKind has a list for each of a.Nodes.
func (p *planner) planAddonNode(
	a *addons.Addon, node manifests.Node, common packageList, byKind []packageList,
) ([]manifests.Package, error) {
	isMatched := slices.ContainsFunc(a.Nodes, func(entry addons.Nodes) bool { return entry.Match(node) })
	if len(a.Nodes) > 0 && !isMatched || node.OS == "" && len(common.files) > 0 {
		p.plan.Gaps.Add(unmatchedGap(a, node))
	}
	if node.OS == "" {
		return nil, nil
	}
	p.addNames(common, node)
	requests, err := p.addFiles(common, node)
	for i, entry := range a.Nodes {
		if err == nil && entry.Match(node) {
			var ofFiles []manifests.Package
			ofFiles, err = p.addFiles(byKind[i], node)
			requests = slices.Concat(requests, p.addNames(byKind[i], node), ofFiles)
		}
	}
	return requests, err
}

func noSystemGap(a *addons.Addon) gap.Gap {
	var names []string
	for _, entry := range a.AllPackages() {
		names = append(names, cmp.Or(entry.Name, entry.Path))
	}
	return gap.Gap{
		ID: "addon-packages:" + a.Name,
		What: fmt.Sprintf("addon %s needs %s on the nodes, which is not carried: no entry of nodes has an os",
			a.Name, strings.Join(names, ", ")),
		Fix: "give the spec's nodes an os, such as `nodes: [{os: ubuntu-24.04}]`",
	}
}

func unmatchedGap(a *addons.Addon, node manifests.Node) gap.Gap {
	if node.OS == "" {
		return gap.Gap{
			ID:   "addon-packages:" + a.Name,
			What: fmt.Sprintf("addon %s has packages by kind of node, and a node of the spec has no os", a.Name),
			Fix:  "give each entry of the spec's nodes an os",
		}
	}
	return gap.Gap{
		ID:   "addon-packages:" + a.Name + ":" + node.Platform(),
		What: fmt.Sprintf("addon %s has packages by kind of node, and no entry for %s", a.Name, node.Platform()),
		Fix:  fmt.Sprintf("add {os: %s, packages: […]} to the addon's nodes; the list may be empty", node.OS),
	}
}
