package kubespray

import (
	"errors"
	"strings"

	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/manifests"
)

func (c *collector) noteUnknownKubeadmImages(undefined string) {
	what := "nothing defines " + undefined + ", so kubeadm's images are not planned"
	if !c.cluster.InstallsCluster() {
		c.warnings = append(c.warnings, what+"; this tree has no role that runs kubeadm")
		return
	}
	c.treeGaps.Add(gap.Gap{ID: "kubeadm-images", What: what, Fix: ListByHand})
}

func (t *Target) kubeadmRepositoryVariable() string {
	if t.cluster.tree.definition("kubeadm_image_repo") != nil {
		return "kubeadm_image_repo"
	}
	return "kube_image_repo"
}

// KubeadmRepository returns where kubeadm gets the control plane's images.
func (t *Target) KubeadmRepository() (string, error) { return t.Text(t.kubeadmRepositoryVariable()) }

// addKubeadmImages adds the images that kubeadm pulls, which are not in downloads.
func (c *collector) addKubeadmImages() error {
	if err := c.checkMinimumVersion(); err != nil {
		return err
	}
	repoVariable := c.kubeadmRepositoryVariable()
	for _, name := range []string{repoVariable, "kube_version"} {
		if c.Definition(name) == nil {
			c.noteUnknownKubeadmImages(name)
			return nil
		}
	}
	repo, repoErr := c.Text(repoVariable)
	version, versionErr := c.KubeVersion()
	switches, loopErr := c.downloadLoop()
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
		d := Download{Name: "kubeadm_" + name, Container: true, Repo: repo + "/" + name}
		d.Tag = "v" + strings.TrimPrefix(version, "v")
		c.add(d, switches.origin(d), "kubeadm: always")
	}
	// kubeadm pulls the pause image that is built into it, whichever one the runtime is given.
	rendered, err := c.Render("{{ (pod_infra_supported_versions | default({}))[kube_major_version | default('')]" +
		" | default(pod_infra_version | default('')) }}")
	if tag := jinja.Str(rendered); err == nil && tag != "" {
		pause := Download{Name: "pause", Container: true, Repo: repo + "/pause", Tag: tag}
		c.add(pause, manifests.OriginRole, "kubeadm: always")
	}
	return err
}
