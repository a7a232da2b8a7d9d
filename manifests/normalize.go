package manifests

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/platform"
)

var (
	// A name is part of paths and of image names, so it keeps to what both allow.
	namePattern    = regexp.MustCompile(`^[a-z0-9]+([._-][a-z0-9]+)*$`)
	releasePattern = regexp.MustCompile(`^[vV]?(\d+\.\d+\.\d+.*)$`)
	pythonPattern  = regexp.MustCompile(`^(system-)?3\.\d+$`)
)

func checkName(name string) error {
	if name == "" {
		return errors.New("name is required")
	}
	if !namePattern.MatchString(name) || len(name) > 63 {
		return fmt.Errorf("name %q must be at most 63 lower-case letters and digits, "+
			"with single . _ or - between them", name)
	}
	return nil
}

// normalize checks the values of a spec, gives each its one spelling, and fills in the defaults.
func (p *parser) normalize(spec *Spec) {
	p.Report("name", checkName(spec.Name))
	p.normalizeKubespray(spec)
	p.normalizeNodes(spec.Nodes)
	spec.Nodes = joinNodes(spec.Nodes)
	p.rewrite("site.arch", &spec.Site.Arch, platform.NormalizeArch)
	if python := spec.Controller.Python; python != "" && !pythonPattern.MatchString(python) {
		p.Reportf("controller.python", "controller.python %q is neither a minor version, such as 3.12, "+
			"nor the site's own, such as system-3.11", python)
	}
	if spec.Controller.Disabled && len(spec.Extra.Python) > 0 {
		p.Reportf("extra.python", "extra.python needs the controller; remove `controller: false`")
	}
	if len(spec.Extra.Packages) > 0 && !slices.ContainsFunc(spec.Nodes, func(n Node) bool { return n.OS != "" }) {
		p.Reportf("extra.packages", "extra.packages needs a node with an os, such as `nodes: [{os: debian-12}]`")
	}
	p.normalizeExtra(&spec.Extra)
	p.rewrite("images.platforms", &spec.Images.Platforms, normalizePlatforms)
	p.normalizeVerifications(spec.Images.Verify)
	p.normalizeAddons(spec.Addons)
	for from, to := range spec.Upstreams {
		if strings.TrimSpace(to) == "" {
			p.Reportf("upstreams."+from, "upstreams: %s needs the place to fetch it from", from)
		}
	}
	p.normalizePolicy(&spec.Policy)
}

func (p *parser) normalizeExtra(extra *Extra) {
	for i := range extra.Files {
		p.Report(fmt.Sprintf("extra.files[%d]", i), extra.Files[i].Normalize())
	}
	for i, image := range extra.Images {
		p.Report(fmt.Sprintf("extra.images[%d]", i), image.Check())
	}
	p.checkPackages("extra.packages", extra.Packages)
	for i := range extra.Charts {
		p.Report(fmt.Sprintf("extra.charts[%d]", i), extra.Charts[i].Normalize())
	}
}

// rewrite gives a value its one spelling, or reports why it has none.
func (p *parser) rewrite(path string, value *string, normalize func(string) (string, error)) {
	normal, err := normalize(*value)
	p.Report(path, err)
	*value = normal
}

func normalizePlatforms(value string) (string, error) {
	normal := strings.ToLower(strings.TrimSpace(value))
	if normal != "" && normal != "nodes" && normal != AllPlatforms {
		return "", fmt.Errorf("images.platforms is all or nodes, not %q; an architecture is added under nodes", value)
	}
	return normal, nil
}

func (p *parser) normalizeKubespray(spec *Spec) {
	k := spec.Kubespray
	switch {
	case k == nil && len(spec.Inventories) > 0:
		p.Reportf("inventories", "inventories need a release to be planned against, "+
			"such as `kubespray: {version: v2.31.0}`")
	case k == nil && p.Lines["kubespray"] != 0, k != nil && k.Version == "" && k.Source == "":
		p.Reportf("kubespray", "kubespray needs a version or a source")
	case k != nil:
		k.Version = releasePattern.ReplaceAllString(strings.TrimSpace(k.Version), "v$1")
	}
}

func (p *parser) normalizeNodes(nodes []Node) {
	for i := range nodes {
		node := &nodes[i]
		path := fmt.Sprintf("nodes[%d]", i)
		if node.OS == "" && len(node.Repos) > 0 {
			p.Reportf(path, "%s has repos but no os", path)
		}
		if node.OS == "" && len(node.Packages) > 0 {
			p.Reportf(path, "%s has packages but no os", path)
		}
		p.checkPackages(path+".packages", node.Packages)
		if node.OS != "" {
			p.rewrite(path+".os", &node.OS, platform.NormalizeOS)
		}
		p.rewrite(path+".arch", &node.Arch, platform.NormalizeArch)
		isRepeated := slices.ContainsFunc(nodes[:i], func(n Node) bool { return n.Platform() == node.Platform() })
		if node.OS != "" && isRepeated && (len(node.Packages) == 0 || len(node.Repos) > 0) {
			p.Reportf(path, "%s is listed twice; nodes names each kind of machine once", node.Platform())
		}
		for j, repo := range node.Repos {
			path := fmt.Sprintf("%s.repos[%d]", path, j)
			p.Report(path+".url", CheckURL(repo.URL))
			if (repo.ClientCert == "") != (repo.ClientKey == "") {
				p.Reportf(path, "client_cert and client_key go together")
			}
		}
	}
}

func (p *parser) normalizePolicy(policy *Policy) {
	for i, exclusion := range policy.Exclude {
		if exclusion.Ref == "" || exclusion.Reason == "" {
			p.Reportf(fmt.Sprintf("exclude[%d]", i), "an entry of exclude needs a ref and a reason")
		}
		if exclusion.Arch != "" {
			p.rewrite(fmt.Sprintf("exclude[%d].arch", i), &policy.Exclude[i].Arch, platform.NormalizeArch)
		}
	}
	for i, host := range policy.External {
		if host == "" || strings.ContainsAny(host, "@*, ") {
			p.Reportf(fmt.Sprintf("external[%d]", i), "an entry of external is one host with an optional path, "+
				"such as harbor.corp.example/k8s")
		}
	}
	for i := range policy.Replaces {
		path := fmt.Sprintf("replaces[%d]", i)
		p.rewrite(path, &policy.Replaces[i], normalizeLocation)
		if isUnderAny(policy.Replaces[i], policy.External) {
			p.Reportf(path, "%s is also external, which says that it stays in use; list it once", policy.Replaces[i])
		}
	}
	for i, waiver := range policy.Waive {
		policy.Waive[i].Gap = strings.TrimSpace(waiver.Gap)
		if policy.Waive[i].Gap == "" || strings.TrimSpace(waiver.Reason) == "" {
			p.Reportf(fmt.Sprintf("waive[%d]", i), "an entry of waive needs a gap and a reason; "+
				"`spraycan plan` lists the gaps")
		}
	}
	for i := range policy.Accept {
		acceptance := &policy.Accept[i]
		path := fmt.Sprintf("accept[%d]", i)
		if _, err := ParseChart(acceptance.Ref); err != nil && !strings.HasPrefix(acceptance.Ref, LocalPrefix) {
			p.Report(path+".ref", CheckURL(acceptance.Ref))
		}
		p.rewrite(path+".checksum", &acceptance.Checksum, NormalizeChecksum)
		if acceptance.Reason == "" {
			p.Reportf(path, "an entry of accept needs a reason")
		}
	}
}
