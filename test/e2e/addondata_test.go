package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const claimSpec = "{accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"

func volumeClaim(metadata string) string {
	return kubeObject("v1", "PersistentVolumeClaim", metadata, "spec: "+claimSpec)
}

// living names the objects of some kinds that are not being deleted, outside Kubernetes's own namespaces.
func (c *addonCluster) living(kinds string) (names []string) {
	out := c.kubectl("get", kinds, "--all-namespaces", "--no-headers",
		"--output=custom-columns=:metadata.deletionTimestamp,:metadata.name,:metadata.namespace")
	for line := range strings.Lines(out) {
		fields := strings.Fields(line)
		if fields[0] == "<none>" && !strings.HasPrefix(fields[2], "kube-") && !strings.HasPrefix(fields[1], "sh.helm") {
			names = append(names, fields[1])
		}
	}
	return names
}

func (c *addonCluster) create(manifest string) {
	c.kubectl("create", "--filename", c.Write("made.yaml", manifest))
}

func (c *addonCluster) runAddon(args ...string) string {
	return c.Run(append(append([]string{"addon"}, args...), "--timeout=20s", "--kubeconfig", c.kubeconfig)...).Stdout
}

// ownedBy is the metadata that makes an object of the cluster the owner.
func (c *addonCluster) ownedBy(object string) string {
	const reference = `{"ownerReferences: [{apiVersion: "}{.apiVersion}, kind: {.kind}, ` +
		`name: {.metadata.name}, uid: {.metadata.uid}{"}]"}`
	return c.kubectl("get", object, "--output=jsonpath="+reference)
}

func TestAnAddonsRemovalFollowsOwnersToTheirEnd(t *testing.T) {
	c := newAddonCluster(t)
	c.Write("op/addon.yaml", "name: op\nmanifests: all.yaml\n")
	c.Write("op/all.yaml", widgetCRD+kubeObject("v1", "ConfigMap", "name: operator", "")+
		kubeObject("v1", "ConfigMap", "name: anchor", "")+volumeClaim("name: own"))
	c.installAddons("[./op]")
	c.runAddon("apply")
	create := func(apiVersion, kind, name, owner string) {
		c.create(kubeObject(apiVersion, kind, "name: "+name+", "+c.ownedBy(owner), ""))
	}
	create("v1", "ConfigMap", "between", "configmap/operator")
	create("example.org/v1", "Widget", "derived", "configmap/between")
	c.create(kubeObject("v1", "ConfigMap", "name: app", ""))
	create("example.org/v1", "Widget", "theirs", "configmap/app")
	assert.Contains(t, c.failAddon(2, "remove", "op"), "with them Widget default/theirs;")

	c.create(volumeClaim("name: database, " + c.ownedBy("widget/theirs")))
	assert.Contains(t, c.failAddon(2, "remove", "op", "--force"), "with them Widget default/theirs;")
	c.kubectl("delete", "--wait=false", "widget/theirs", "pvc/database")

	create("v1", "Secret", "link", "configmap/anchor")
	c.kubectl("patch", "pvc/own", "--type=merge", "--patch=metadata: {"+c.ownedBy("secret/link")+"}")
	assert.Regexp(t, "(?s)Kept of addon op.*ConfigMap default/anchor", c.runAddon("remove", "op"))
	assert.ElementsMatch(t, []string{"anchor", "own", "app", "between"}, c.living("pvc,configmaps,crds"))
}
