package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
)

// spareImages are in every cluster's bundle, and no node pulls them during a deployment.
func spareImages() []string {
	var images []string
	for i := range 4 {
		images = append(images, fmt.Sprintf("quay.io/lab/spare:%d", i+1))
	}
	return images
}

// spareImage returns one of spareImages that no scenario has had on this cluster.
func (l *lab) spareImage() string {
	require.Less(l, l.sparesUsed, len(spareImages()), "the bundle needs more spare images")
	l.sparesUsed++
	return spareImages()[l.sparesUsed-1]
}

// kubectl runs the environment's kubectl, and returns its standard output.
func (l *lab) kubectl(args ...string) string {
	return l.spraycan(append([]string{"exec", environment, "--", "kubectl"}, args...)...)
}

// apply applies a manifest.
func (l *lab) apply(manifest string) {
	l.site.write("/root/manifest.yaml", manifest)
	l.kubectl("apply", "--filename=/root/manifest.yaml")
}

// createPod makes a pod on a node, which asks for its image whatever the node has.
func (l *lab) createPod(image, node string, command ...string) (name string) {
	name = fmt.Sprint("pod-", time.Now().UnixMilli())
	run := []string{
		"run", name, "--image=" + image, "--image-pull-policy=Always", "--restart=Never",
		`--overrides={"spec": {"nodeName": "` + node + `"}}`, "--command", "--",
	}
	l.kubectl(append(run, command...)...)
	return name
}

// runPod runs a script to its end in a pod on a node, and returns what it printed.
func (l *lab) runPod(image, node, script string) string {
	pod := l.createPod(image, node, "sh", "-ec", script)
	l.kubectl("wait", "--for=jsonpath={.status.phase}=Succeeded", "--timeout=3m", "pod/"+pod)
	printed := l.kubectl("logs", pod)
	l.kubectl("delete", "pod", pod, "--wait=false")
	return printed
}

// checkVersion asks the API server and every kubelet which version they are.
func (l *lab) checkVersion(version string) {
	require.Contains(l, l.kubectl("get", "--raw=/version"), `"v`+version)
	const versions = "--output=jsonpath={.items[*].status.nodeInfo.kubeletVersion}"
	kubelets := strings.Fields(l.kubectl("get", "nodes", versions))
	require.NotEmpty(l, kubelets)
	for _, kubelet := range kubelets {
		require.Contains(l, kubelet, "v"+version)
	}
	l.held("the API server and %d kubelets are %s", len(kubelets), version)
}

// images returns the lines in which containerd lists a node's images, with their digests.
func (m *machine) images() string { return m.sh("ctr --namespace k8s.io images list") }
