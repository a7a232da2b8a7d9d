// Package coverage compares what a cluster needs with what a bundle holds. It uses no network.
package coverage

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/helm"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/manifests"
)

// Bundle is a lock, and the content of its files.
type Bundle struct {
	*manifests.Lock
	Read func(manifests.Blob) ([]byte, error)
	// Render returns the manifests of one of its charts.
	Render func(chart manifests.Artifact, release helm.Release) ([]byte, error)
}

// Check plans a cluster, and reports on all that it needs under its upstream name.
func Check(bundle Bundle, cluster *kubespray.Cluster) (*Report, error) {
	plan, err := cluster.Plan()
	if err != nil {
		return nil, err
	}
	nodes, err := cluster.Packages()
	if err != nil {
		return nil, err
	}
	c := newChecker(bundle)
	c.Plan = plan
	c.Gaps = slices.Clone(plan.Gaps)
	c.Warnings = slices.Clone(cluster.Warnings())
	for _, need := range plan.Needs {
		c.check(need)
	}
	var failures []error
	for _, manifest := range plan.Manifests {
		failures = append(failures, c.checkInside(manifest))
	}
	for _, release := range plan.Charts {
		c.checkChart(release)
	}
	for _, node := range nodes {
		c.checkPackages(node)
	}
	c.explainByOfflineServers(cluster)
	return c.Report, errors.Join(failures...)
}

// CheckNeeds reports on needs that come from no inventory.
func CheckNeeds(lock *manifests.Lock, needs []manifests.Need) *Report {
	c := newChecker(Bundle{Lock: lock})
	for _, need := range needs {
		c.check(need)
	}
	return c.Report
}

func newChecker(bundle Bundle) *checker {
	c := &checker{Bundle: bundle, held: map[string][]manifests.Artifact{}, Report: &Report{
		ID: layout.BundleID(bundle.Name, bundle.Sequence), Missing: []Shortfall{},
		carried: map[string]bool{}, nodes: bundle.Nodes,
	}}
	for _, artifact := range bundle.Artifacts {
		for _, name := range servedAs(artifact) {
			c.held[name] = append(c.held[name], artifact)
		}
	}
	return c
}

// explainByOfflineServers adds the gap of each old mirror at which the bundle's shortfalls point.
func (c *checker) explainByOfflineServers(cluster *kubespray.Cluster) {
	if len(c.Missing) == 0 {
		return
	}
	for _, server := range cluster.OfflineServers() {
		for _, missing := range c.Missing {
			if server.Serves(missing.Ref) {
				c.Gaps.Add(server.Gap(missing.Need, c.Policy))
			}
		}
	}
}

type checker struct {
	Bundle
	*Report
	// held has the artifacts by the names that they answer to.
	held map[string][]manifests.Artifact
}

// key is equal for two needs that a site serves as one.
func key(need manifests.Need) string {
	return string(need.Kind) + " " + need.Reference().Key
}

// servedAs returns an artifact's keys. An image answers to its tag and to its digest.
func servedAs(artifact manifests.Artifact) []string {
	names := []string{key(artifact.Need)}
	if artifact.Kind.Info().PerPlatform {
		image := artifact.Reference()
		name := string(artifact.Kind) + " " + image.Name
		names = append(names, name+":"+image.Version, name+"@"+artifact.Digest)
	}
	return names
}

// wanted applies the spec's external and exclude. It reports whether anything is left of the need.
func (c *checker) wanted(need *manifests.Need) bool {
	if c.IsExternal(*need) {
		return false
	}
	for _, exclusion := range c.Exclude {
		need.Platforms, _ = exclusion.Apply(*need)
	}
	return len(need.Platforms) > 0
}

func (c *checker) check(need manifests.Need) {
	carried := c.wanted(&need)
	c.carried[key(need)] = carried
	if !carried {
		return
	}
	held := c.held[key(need)]
	switch {
	case len(held) == 0:
		c.Add(need, Absent)
	case need.Kind.Info().PlainFile:
		accepted := slices.ContainsFunc(c.Accept, func(a manifests.Acceptance) bool { return a.Ref == need.Ref })
		file := held[0]
		matches := need.Checksum == "" || need.Checksum == file.Digest || need.Checksum == file.Checksum
		if !accepted && !matches {
			c.Add(need, Problem(fmt.Sprintf("must be %s, and the bundle has %s", need.Checksum, file.Digest)))
		}
	case need.Kind.Info().PerPlatform:
		need.Platforms = slices.DeleteFunc(slices.Clone(need.Platforms), func(platform string) bool {
			hasPlatform := func(a manifests.Artifact) bool { return slices.Contains(a.Platforms, platform) }
			return slices.ContainsFunc(held, hasPlatform)
		})
		if len(need.Platforms) > 0 {
			problem := Absent + " for " + Problem(strings.Join(need.Platforms, ", "))
			c.add(need, problem, addToNodes)
		}
	}
}

// checkInside checks the images that a manifest names. One that the bundle lacks is reported already.
func (c *checker) checkInside(manifest kubespray.Manifest) (err error) {
	content := []byte(manifest.Text)
	if manifest.URL != "" {
		held := c.held[key(manifests.Need{Kind: manifests.KindFile, Ref: manifest.URL})]
		if len(held) == 0 {
			return nil
		}
		content, err = c.Read(held[0].Blob)
		if err != nil {
			return fmt.Errorf("%s: %w", manifest.Name, err)
		}
	}
	images, err := c.imagesIn(content)
	if err != nil && manifest.URL == "" { // Only Ansible can render it.
		c.Gaps.Add(kubespray.NotSearched(manifest.Name, err.Error(), kubespray.ListByHand))
		return nil
	}
	if err != nil {
		return fmt.Errorf("%s: %w", manifest.Name, err)
	}
	for _, image := range images {
		need := manifests.Need{
			Kind: manifests.KindImage, Ref: image.Ref, Platforms: manifest.Platforms,
			Origin: manifests.OriginRole, Why: manifest.Why + ", in " + image.Document,
		}
		if !slices.ContainsFunc(c.InManifests, func(known manifests.Need) bool { return known.Ref == need.Ref }) {
			c.InManifests = append(c.InManifests, need)
			c.check(need)
		}
	}
	return nil
}
