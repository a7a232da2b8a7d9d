package kubespray

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/manifests"
)

// loop holds the switches of the download loop.
type loop struct{ skipped, skipsImages bool }

func (t *Target) loop() (loop, error) {
	skipped, err := t.Holds("skip_downloads | default(false)")
	if err != nil {
		return loop{}, err
	}
	pullsImages, err := t.Holds("download_container | default(true)")
	return loop{skipped: skipped, skipsImages: !pullsImages}, err
}

// origin says who fetches an entry. What the loop is told to skip, the roles or the kubelet still fetch.
func (l loop) origin(d Download) manifests.Origin {
	if l.skipped || l.skipsImages && d.Container {
		return manifests.OriginRole
	}
	return manifests.OriginDownloads
}

// doubts are what a plan says beside its needs. [Plan] explains them.
type doubts struct {
	warnings       []string
	gaps, treeGaps gap.List
}

// collector gathers one target's needs, and all its failures.
type collector struct {
	*Target
	contents
	doubts
	needs    []manifests.Need
	failures []error
}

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
		c.warnings = append(c.warnings, fmt.Sprintf(
			"the URL of downloads.%s holds credentials, which the plan leaves out; put them in .netrc for the build", d.Name))
	}
	for _, need := range needs {
		need.Origin, need.Why, need.Platforms = origin, why, []string{"linux/" + c.Node.Arch}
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
	doubts
	needs     []manifests.Need
	inCluster bool
	// delegate is the host that fetches for all the others, under download_run_once.
	delegate string
}

func (c *collector) plan() (hostPlan, error) {
	return hostPlan{
		contents: c.contents, needs: c.needs, doubts: c.doubts, inCluster: c.in(c.cluster.tree.groups.cluster),
	}, errors.Join(c.failures...)
}

// collect calls visit for each enabled entry.
func (t *Target) collect(visit func(*collector, Download, loop)) (*collector, []Download) {
	c := &collector{Target: t}
	downloads, err := t.Downloads()
	c.fail(err)
	switches, err := t.loop()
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
	c, downloads := t.collect(func(c *collector, d Download, switches loop) {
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
	c, _ := t.collect(func(c *collector, d Download, switches loop) { c.add(d, switches.origin(d), c.why(d)) })
	return c.plan()
}

// planWorkloads returns the images of pods, as the first control plane host renders their manifests.
// Groups only steer pre-pulling: such a pod may run on any node, and is deployed even if none pulled it.
func planWorkloads(t *Target) (hostPlan, error) {
	staticPods := []string{"etcd", "nginx", "haproxy", "kube-vip"}
	c, _ := t.collect(func(c *collector, d Download, _ loop) {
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

func (c *collector) noteUnknownKubeadmImages(undefined string) {
	what := "nothing defines " + undefined + ", so kubeadm's images are not planned"
	if !c.cluster.InstallsCluster() {
		c.warnings = append(c.warnings, what+"; this tree has no role that runs kubeadm")
		return
	}
	c.treeGaps.Add(gap.Gap{ID: "kubeadm-images", What: what, Fix: ListByHand})
}

func (c *collector) addKubeadmImages() error {
	if err := c.checkMinimumVersion(); err != nil {
		return err
	}
	repoVariable := "kube_image_repo"
	if c.cluster.tree.definition("kubeadm_image_repo") != nil {
		repoVariable = "kubeadm_image_repo"
	}
	for _, name := range []string{repoVariable, "kube_version"} {
		if c.Definition(name) == nil {
			c.noteUnknownKubeadmImages(name)
			return nil
		}
	}
	repo, repoErr := c.Text(repoVariable)
	version, versionErr := c.Text("kube_version")
	switches, loopErr := c.loop()
	unlisted, skipErr := c.Holds("skip_kubeadm_images | default(false)")
	if len(c.failures) > 0 { // These would only repeat them.
		return nil
	}
	if err := errors.Join(repoErr, versionErr, loopErr, skipErr); err != nil {
		return err
	}
	if unlisted { // The user's own list takes the place of kubeadm's, in the loop alone.
		own, err := c.entries("kubeadm_images")
		c.fail(err)
		for _, d := range own {
			if d.Enabled {
				c.add(d, switches.origin(d), "kubeadm_images."+d.Name+": skip_kubeadm_images")
			}
		}
		switches.skipped = true
	}
	for _, name := range []string{"kube-apiserver", "kube-controller-manager", "kube-proxy", "kube-scheduler"} {
		d := Download{Name: "kubeadm_" + name, Container: true, Repo: repo + "/" + name, Tag: "v" + strings.TrimPrefix(version, "v")}
		c.add(d, switches.origin(d), "kubeadm: always")
	}
	// kubeadm pulls the pause image that is built into it, whichever one the runtime is given.
	tag, err := c.Render("{{ (pod_infra_supported_versions | default({}))[kube_major_version | default('')] | default(pod_infra_version | default('')) }}")
	if tag := jinja.Str(tag); err == nil && tag != "" {
		c.add(Download{Name: "pause", Container: true, Repo: repo + "/pause", Tag: tag}, manifests.OriginRole, "kubeadm: always")
	}
	return err
}
