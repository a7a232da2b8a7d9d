package kubespray

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/manifests"
)

// downloadLoop holds the switches of the download loop.
type downloadLoop struct{ skipped, skipsImages bool }

func (t *Target) downloadLoop() (downloadLoop, error) {
	skipped, err := t.Holds("skip_downloads | default(false)")
	if err != nil {
		return downloadLoop{}, err
	}
	pullsImages, err := t.Holds("download_container | default(true)")
	return downloadLoop{skipped: skipped, skipsImages: !pullsImages}, err
}

// origin says who fetches an entry. What the loop is told to skip, the roles or the kubelet still fetch.
func (l downloadLoop) origin(d Download) manifests.Origin {
	if l.skipped || l.skipsImages && d.Container {
		return manifests.OriginRole
	}
	return manifests.OriginDownloads
}

// remarks are a plan's warnings and gaps. [Plan] explains them.
type remarks struct {
	warnings       []string
	gaps, treeGaps gap.List
}

// collector gathers one target's needs, and all its failures.
type collector struct {
	*Target
	contents
	remarks
	needs    []manifests.Need
	failures []error
}

// add adds the needs of an entry of downloads.
func (c *collector) add(d Download, origin manifests.Origin, why string) {
	var needs []manifests.Need
	var err error
	if d.Container {
		needs, err = d.imageNeeds()
	} else {
		needs = make([]manifests.Need, 1)
		needs[0], err = d.fileNeed(c.Node.Arch)
	}
	if err != nil {
		c.fail(c.explain(err))
		return
	}
	if !d.Container && secret.WithoutCredentials(d.URL) != d.URL {
		c.warnings = append(c.warnings, fmt.Sprintf("the URL of downloads.%s holds credentials, "+
			"which the plan leaves out; put them in .netrc for the build", d.Name))
	}
	for _, need := range needs {
		need.Origin = origin
		need.Why = why
		need.Platforms = []string{"linux/" + c.Node.Arch}
		c.needs = append(c.needs, need)
		origin = manifests.OriginRole
	}
}

func (c *collector) fail(err error) {
	if err != nil && !slices.ContainsFunc(c.failures, func(known error) bool { return known.Error() == err.Error() }) {
		c.failures = append(c.failures, err)
	}
}

// hostPlan is what one target needs.
type hostPlan struct {
	contents
	remarks
	needs     []manifests.Need
	inCluster bool
	// delegate is the host that fetches for all the others, under download_run_once.
	delegate string
}

func (c *collector) plan() (hostPlan, error) {
	return hostPlan{
		contents: c.contents, needs: c.needs, remarks: c.remarks, inCluster: c.in(c.cluster.tree.groups.cluster),
	}, errors.Join(c.failures...)
}

// collect calls visit for each enabled entry.
func (t *Target) collect(visit func(*collector, Download, downloadLoop)) (*collector, []Download) {
	c := &collector{Target: t}
	downloads, err := t.Downloads()
	c.fail(err)
	switches, err := t.downloadLoop()
	c.fail(err)
	for _, d := range downloads {
		if d.Enabled {
			visit(c, d, switches)
		}
	}
	return c, downloads
}

// planHost returns what the loop fetches for the target's groups, and what its roles fetch themselves.
func planHost(t *Target) (hostPlan, error) {
	c, downloads := t.collect(func(c *collector, d Download, switches downloadLoop) {
		if slices.ContainsFunc(d.Groups, t.in) {
			c.add(d, switches.origin(d), c.why(d))
		}
	})
	c.addRoleFetches(downloads)
	c.addHostGaps()
	c.addPackageGaps()
	delegate, err := t.Render("{{ download_delegate if download_run_once | default(false) else '' }}")
	c.fail(err)
	plan, err := c.plan()
	plan.delegate = strings.Join(texts(delegate), "")
	return plan, err
}

// planDelegate returns every enabled entry, which the delegate fetches whatever its groups.
func planDelegate(t *Target) (hostPlan, error) {
	c, _ := t.collect(func(c *collector, d Download, switches downloadLoop) {
		c.add(d, switches.origin(d), c.why(d))
	})
	return c.plan()
}

// planWorkloads returns the images of pods, as the first control plane host renders their manifests.
// Groups only steer pre-pulling: such a pod may run on any node, and is deployed even if none pulled it.
func planWorkloads(t *Target) (hostPlan, error) {
	staticPods := []string{"etcd", "nginx", "haproxy", "kube-vip"}
	c, _ := t.collect(func(c *collector, d Download, _ downloadLoop) {
		if d.Container && !slices.Contains(staticPods, d.Name) {
			c.add(d, manifests.OriginRole, c.why(d))
		}
	})
	c.fail(c.addKubeadmImages())
	if len(c.failures) == 0 { // The rules would only repeat them.
		c.applyRules()
	}
	return c.plan()
}
