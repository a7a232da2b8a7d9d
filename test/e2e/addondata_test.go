package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const claimSpec = "{accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"

func volumeClaim(metadata string) string {
	return kubeObject("v1", "PersistentVolumeClaim", metadata, "spec: "+claimSpec)
}

// statefulSet has no replicas, and a policy for its claims.
func statefulSet(name, whenDeleted string) string {
	return kubeObject("apps/v1", "StatefulSet", "name: "+name, `spec:
  replicas: 0
  selector: {matchLabels: {app: db}}
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: "example.org/db:1"}]}}
  persistentVolumeClaimRetentionPolicy: {whenDeleted: `+whenDeleted+`}
  volumeClaimTemplates: [{metadata: {name: data}, spec: `+claimSpec+`}]
status: {replicas: 0}`)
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

// unprotect does what a controller would for a claim that no pod uses, so that its deletion can end.
func (c *addonCluster) unprotect(args ...string) {
	c.kubectl(append([]string{"patch", "--type=merge", `--patch={"metadata": {"finalizers": null}}`}, args...)...)
}

func (c *addonCluster) runAddon(args ...string) string {
	return c.Run(append(append([]string{"addon"}, args...), "--timeout=20s", "--kubeconfig", c.kubeconfig)...).Stdout
}

func TestAnAddonsUpdateDeletesNoData(t *testing.T) {
	c := newAddonCluster(t)
	c.addImage("example.org/db:1")
	c.create(widgetCRD)
	c.Write("shop/addon.yaml", "name: shop\nmanifests: [k8s/]\n")
	c.Write("shop/k8s/moved.yaml", volumeClaim("name: moved")+kubeObject("v1", "ConfigMap", "name: moved-too", ""))
	c.Write("shop/k8s/dropped.yaml", volumeClaim("name: dropped")+statefulSet("deleting", "Delete")+statefulSet("retaining", "Retain")+
		kubeObject("v1", "Secret", "name: filled", "")+kubeObject("v1", "Secret", "name: unused", "")+
		kubeObject("v1", "ConfigMap", "name: settings", "data: {a: b}")+
		kubeObject("example.org/v1", "Widget", "name: owner", "")+kubeObject("example.org/v1", "Widget", "name: plain", ""))
	c.installAddons("[./shop]")
	// No controller takes the StatefulSets up, so this run ends in its wait, with all objects applied.
	assert.Contains(t, c.failAddon(1, "apply", "--timeout=1s"), "StatefulSet")
	c.kubectl("patch", "secret/filled", `--patch={"stringData": {"key": "made inside the gap"}}`)
	uid := c.kubectl("get", "widget/owner", "--output=jsonpath={.metadata.uid}")
	c.create(volumeClaim("name: owned, ownerReferences: [{apiVersion: example.org/v1, kind: Widget, name: owner, uid: " + uid + "}]"))
	c.unprotect("pvc", "moved", "dropped")

	c.Write("shop/k8s/storage/moved.yaml", c.Read("shop/k8s/moved.yaml"))
	require.NoError(t, os.Remove(c.Path("shop/k8s/moved.yaml")))
	c.Write("shop/k8s/dropped.yaml", kubeObject("v1", "ConfigMap", "name: new", ""))
	c.installAddons("[./shop]")
	const kinds = "pvc,statefulsets,secrets,configmaps,widgets"
	stay := []string{"moved", "moved-too", "new", "owned"}
	for range 2 {
		assert.Regexp(t, "(?s)Kept of addon shop.*PersistentVolumeClaim default/dropped.*--delete-data", c.runAddon("apply"))
		require.ElementsMatch(t, append(stay, "dropped", "deleting", "filled", "owner"), c.living(kinds))
	}
	assert.Contains(t, c.Run("addon", "list", "--kubeconfig", c.kubeconfig).Stdout, "default/dropped")
	assert.NotContains(t, c.runAddon("apply", "--delete-data"), "Kept")
	assert.ElementsMatch(t, stay, c.living(kinds))
	assert.NotContains(t, c.runAddon("apply"), "Kept")
}

func TestAnAddonsRemovalStopsAtWhatIsNotItsOwn(t *testing.T) {
	c := newAddonCluster(t)
	c.Write("shop/addon.yaml", "name: shop\nmanifests: all.yaml\n")
	c.Write("shop/all.yaml", kubeObject("v1", "Namespace", "name: shop", "")+kubeObject("v1", "Namespace", "name: spare", "")+
		volumeClaim("name: own, namespace: shop")+kubeObject("v1", "ConfigMap", "name: settings, namespace: shop", "")+
		"---\n"+widgetCRD+kubeObject("example.org/v1", "Widget", "name: first, namespace: spare", ""))
	c.Write("front/addon.yaml", "name: front\nrequires: shop\nmanifests: all.yaml\n")
	c.Write("front/all.yaml", kubeObject("v1", "ConfigMap", "name: front, namespace: shop", ""))
	c.installAddons("[./shop, ./front]")
	c.runAddon("apply")
	c.create(volumeClaim("name: theirs, namespace: shop") + kubeObject("v1", "Secret", "name: login, namespace: shop", "") +
		kubeObject("v1", "ServiceAccount", "name: default, namespace: shop", ""))
	c.unprotect("--namespace=shop", "pvc", "own", "theirs")
	const kinds = "pvc,secrets,configmaps,crds"
	before := c.revisions()

	for _, flag := range []string{"--json", "--dry-run", "--force"} {
		assert.Contains(t, c.failAddon(2, "remove", "--all", flag), "with it PersistentVolumeClaim shop/theirs, Secret shop/login;")
	}
	assert.Equal(t, before, c.revisions(), "not even the addon in front has gone")

	c.kubectl("delete", "--namespace=shop", "pvc/theirs", "secret/login")
	assert.Regexp(t, "(?s)Kept of addon shop.*shop/own.*Namespace shop", c.runAddon("remove", "--all"))
	assert.Equal(t, []string{"own"}, c.living(kinds))
	assert.Regexp(t, `(?s)shop +Active.*spare +Terminating`, c.kubectl("get", "namespaces"))
	assert.Equal(t, []string{"shop: not applied", "front: not applied"}, c.addon("list"))

	c.create(volumeClaim("name: theirs, namespace: shop"))
	c.runAddon("remove", "shop", "--keep-data")
	assert.Equal(t, []string{"own", "theirs"}, c.living(kinds))
	c.runAddon("remove", "shop", "--delete-data")
	assert.Regexp(t, `shop +Terminating`, c.kubectl("get", "namespaces"))
	assert.NotContains(t, c.revisions(), "spraycan-addon")
}

func TestHelmDeletesNoDataForAnAddon(t *testing.T) {
	c := newAddonCluster(t)
	c.addChart(chartRepo, "db", "1.0.0", chartArchive(t, "db", "1.0.0", map[string]string{
		"templates/claims.yaml":   "{{ range .Values.claims }}\n" + volumeClaim("name: {{ . }} ") + "{{ end }}",
		"templates/settings.yaml": kubeObject("v1", "ConfigMap", "name: settings", `data: {text: '{{ "{{ braces }}" }}'}`),
		"templates/crd.yaml":      widgetCRD,
		"templates/hook.yaml":     kubeObject("v1", "ConfigMap", "name: farewell, annotations: {helm.sh/hook: pre-delete}", ""),
	}))
	install := func(claims string) {
		c.Write("db/addon.yaml", "name: db\ncharts: {repo: '"+chartRepo+"', name: db, version: 1.0.0, namespace: db, values: {claims: "+claims+"}}\n")
		c.installAddons("[./db]")
	}
	install("[one, two, three]")
	// helm waits for claims to be bound, which no controller does here.
	c.failAddon(1, "apply", "--timeout=3s")
	for _, name := range []string{"one", "two", "three"} {
		c.kubectl("patch", "--namespace=db", "pvc", name, "--subresource=status", `--patch={"status": {"phase": "Bound"}}`)
		c.unprotect("--namespace=db", "pvc", name)
	}
	c.runAddon("apply")

	install("[one, two]")
	assert.Regexp(t, "Kept of addon db.*\n  PersistentVolumeClaim db/three\nDelete", c.runAddon("apply"))
	require.ElementsMatch(t, []string{"one", "two", "three"}, c.living("pvc"))
	install("[one]")
	c.runAddon("apply", "--delete-data")
	require.Equal(t, []string{"one"}, c.living("pvc"))

	c.create(kubeObject("example.org/v1", "Widget", "name: mine", ""))
	assert.Contains(t, c.failAddon(2, "remove", "db"), "Widget default/mine")
	assert.Contains(t, c.runAddon("remove", "db", "--keep-data"), "db/one")
	assert.ElementsMatch(t, []string{"one", "mine", "farewell"}, c.living("pvc,widgets,configmaps"))
	assert.NotContains(t, c.revisions(), "sh.helm.release")

	// A new release takes the claim up again.
	assert.NotContains(t, c.runAddon("apply"), "Kept")
	c.runAddon("remove", "db", "--delete-data")
	assert.Empty(t, c.living("pvc,crds"))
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
