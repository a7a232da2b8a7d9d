package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// This is for cri-o/cri-o#5931. CRI-O and kubeadm keep their pause image when the download loop is given another.
func TestThePauseImageOfCrioIsPlanned(t *testing.T) {
	t.Parallel()
	p := newReleaseProject(t, "v2.31.0", groupedHosts, "{container_manager: crio, pod_infra_image_tag: '3.8'}")
	p.spec("kubespray: {source: kubespray}\ninventories: [inventory]\ncontroller: false\n")
	assert.Subset(t, planOf(p.User, "--offline").refs("image"), []string{"registry.k8s.io/pause:3.8", "registry.k8s.io/pause:3.10.1"})
}

func TestKubeadmsOwnPauseImageIsPlanned(t *testing.T) {
	t.Parallel()
	p := newReleaseProject(t, "v2.31.0", groupedHosts, "{pod_infra_image_repo: example.org/pause, pod_infra_version: '3.8'}")
	p.spec("kubespray: {source: kubespray}\ninventories: [inventory]\ncontroller: false\n")
	assert.Subset(t, planOf(p.User, "--offline").refs("image"), []string{"example.org/pause:3.8", "registry.k8s.io/pause:3.10.1"})
}
