package coverage

import (
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/manifests"
)

// checkPackages looks for what kubespray asks for by name. The build resolved their dependencies.
func (c *checker) checkPackages(node kubespray.NodePackages) {
	platform := node.Node.Platform()
	versions := map[string][]string{}
	for _, artifact := range c.Artifacts {
		if artifact.Kind != manifests.KindPackage || !slices.Contains(artifact.Platforms, platform) {
			continue
		}
		versions[artifact.Name] = append(versions[artifact.Name], artifact.Version)
		for _, name := range provided(artifact.Metadata) {
			versions[name] = append(versions[name], artifact.Version)
		}
	}
	cure := addToPackages
	if slices.ContainsFunc(node.Repositories, func(r kubespray.Repository) bool { return !c.hasPackagesOf(r) }) {
		cure = notInSpec // Only the inventory brings that repository into a plan.
	}
	for _, request := range node.Packages {
		ref := node.Node.Packaging().Request(request.Name, request.Version)
		need := manifests.Need{
			Kind: manifests.KindPackage, Ref: ref, Platforms: []string{platform},
			Origin: manifests.OriginRole, Why: request.Why,
		}
		if request.Precaution || !c.wanted(&need) {
			continue
		}
		fits := func(version string) bool { return satisfies(version, request.Version) }
		if !slices.ContainsFunc(versions[request.Name], fits) {
			c.add(need, Absent+" for "+Problem(platform), cure)
		}
	}
}

func (c *checker) hasPackagesOf(repository kubespray.Repository) bool {
	return slices.ContainsFunc(c.Artifacts, func(a manifests.Artifact) bool {
		return a.Kind == manifests.KindPackage && layout.Under(a.Ref, repository.URL)
	})
}

var (
	debProvides = regexp.MustCompile(`(?m)^Provides:(.*)`)
	debName     = regexp.MustCompile(`(?:^|,)\s*([^\s,(:]+)`)
	rpmProvides = regexp.MustCompile(`(?s)<rpm:provides>.*?</rpm:provides>`)
	rpmName     = regexp.MustCompile(`\bname=["']([^"']+)`)
	epoch       = regexp.MustCompile(`^\d+:`)
)

// provided returns a package's other names, from its entry in an apt or an rpm index.
func provided(metadata string) (names []string) {
	matches := rpmName.FindAllStringSubmatch(rpmProvides.FindString(metadata), -1)
	if line := debProvides.FindStringSubmatch(metadata); line != nil {
		matches = debName.FindAllStringSubmatch(line[1], -1)
	}
	for _, match := range matches {
		names = append(names, match[1])
	}
	return names
}

// satisfies allows a pin to leave out the epoch and the release, and to end in "*" or in an architecture.
func satisfies(version, pin string) bool {
	version = epoch.ReplaceAllString(version, "")
	pin = epoch.ReplaceAllString(pin, "")
	if start, _, isPattern := strings.Cut(pin, "*"); isPattern || pin == "" {
		return strings.HasPrefix(version, start)
	}
	exact := slices.Contains([]string{version, version + ".x86_64", version + ".aarch64"}, pin)
	return exact || strings.HasPrefix(version, pin+"-")
}
