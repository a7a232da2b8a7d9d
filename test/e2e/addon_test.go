package e2e

import (
	"encoding/json"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/apiserver"
	"github.com/spraycan/spraycan/test/mini"
	"github.com/spraycan/spraycan/test/need"
)

const (
	widgetCRD = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.org}
spec:
  group: example.org
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`
	agentSet = `apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent, namespace: default}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec: {containers: [{name: agent, image: agent, args: ["--helper-image=example.org/helper:1"]}]}
`
	journalHooks = `hooks:
  pre: echo "pre $SPRAYCAN_ADDON" >>"$HOME/journal"
  post: echo "post $SPRAYCAN_ADDON" >>"$HOME/journal"
  uninstall: echo "uninstall $SPRAYCAN_ADDON" >>"$HOME/journal"
`
)

func kubeObject(apiVersion, kind, metadata, rest string) string {
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {%s}\n%s\n", apiVersion, kind, metadata, rest)
}

// addonCluster is a user with a real API server.
type addonCluster struct {
	*project
	kubeconfig string
}

// newAddonCluster has upstream's kubectl and helm note each use in "used", and hand over to the real ones.
func newAddonCluster(t *testing.T) *addonCluster {
	p := newChartProject(t)
	c := &addonCluster{p, apiserver.Start(p.User)}
	p.up.AddFile(bundledKubectl, []byte(c.wrapper("kubectl")))
	p.up.AddFile(bundledHelm, chartTarball(t, map[string]string{"linux-" + runtime.GOARCH + "/helm": c.wrapper("helm")}))
	return c
}

const (
	bundledKubectl = "https://dl.k8s.io/release/v" + mini.Newer + "/bin/linux/" + runtime.GOARCH + "/kubectl"
	bundledHelm    = "https://get.helm.sh/helm-v3.18.4-linux-" + runtime.GOARCH + ".tar.gz"
)

func (c *addonCluster) wrapper(program string) string {
	return fmt.Sprintf("#!/bin/sh\necho %s >>\"$HOME/used\"\nexec %q \"$@\"\n", program, need.Tool(c.T, program))
}

func (c *addonCluster) installAddons(addons string) {
	c.spec("controller: false\naddons: " + addons + "\nextra: {files: [" + bundledKubectl + ", " + bundledHelm + "]}")
	c.build("addons.tar")
	c.install("addons.tar")
}

func (c *addonCluster) kubectl(args ...string) string {
	c.T.Helper()
	return c.Expect(0, "kubectl", append([]string{"--kubeconfig=" + c.kubeconfig}, args...)...).Stdout
}

// addon runs a subcommand, and returns "name: state" for each addon.
func (c *addonCluster) addon(args ...string) (states []string) {
	c.T.Helper()
	var results []struct{ Name, State string }
	out := c.Run(slices.Concat([]string{"addon"}, args, []string{"--json", "--kubeconfig", c.kubeconfig})...).Stdout
	require.NoError(c.T, json.Unmarshal([]byte(out), &results))
	for _, result := range results {
		states = append(states, result.Name+": "+result.State)
	}
	return states
}

func (c *addonCluster) failAddon(code int, args ...string) string {
	c.T.Helper()
	return c.Fail(code, slices.Concat([]string{"addon"}, args, []string{"--kubeconfig", c.kubeconfig})...)
}

// revisions lists all that the tests' addons can make, with the version at which etcd has it.
func (c *addonCluster) revisions() string {
	return c.kubectl("get", "configmaps,secrets,daemonsets,crds", "--all-namespaces", "--no-headers",
		"--field-selector=metadata.name!=kube-apiserver-legacy-service-account-token-tracking", // made a moment after the start
		"--output=custom-columns=:kind,:metadata.namespace,:metadata.name,:metadata.resourceVersion")
}

func (c *addonCluster) takeJournal() []string {
	lines := strings.FieldsFunc(c.Read("journal"), func(r rune) bool { return r == '\n' })
	c.Write("journal", "")
	return lines
}

func TestAddonsApplyInOrderAgainWithoutChangeAndRemoveCleanly(t *testing.T) {
	c := newAddonCluster(t)
	// The resource stands before its CRD and its namespace.
	c.up.AddFile("https://files.example.org/v2.0/base.yaml", []byte(kubeObject("example.org/v1", "Widget", "name: first, namespace: base", "")+
		"---\n"+widgetCRD+kubeObject("v1", "Namespace", "name: base", "")+kubeObject("v1", "Namespace", "name: kube-public", "")))
	c.Write("base/addon.yaml", "name: base\nversion: v1.0\nmanifests: https://files.example.org/${version}/base.yaml\ncheck: kubectl get widget first -n base\n"+journalHooks)
	c.addChart(chartRepo, "web", "1.0.0", chartArchive(t, "web", "1.0.0", map[string]string{
		"templates/widget.yaml": kubeObject("example.org/v1", "Widget", "name: web", "spec: {size: {{ .Values.look.size }}, shape: {{ .Values.look.shape }}, image: 'example.org/web:1'}"),
	}))
	c.addImage("example.org/web:1")
	app := "name: app\nrequires: base\nkustomize: overlay\nhooks: {post: post.sh, uninstall: 'echo uninstall app >>~/journal'}\n" +
		"charts: [{repo: '" + chartRepo + "', name: web, version: 1.0.0, namespace: web, values: {look: {size: 1, shape: round}}}]\n"
	c.Write("app/addon.yaml", app+"manifests: old.yaml\n")
	c.Write("app/post.sh", "#!/bin/sh\r\necho \"post app $(kubectl get widget web -n web -o jsonpath={.spec})\" >>~/journal\r\n")
	c.Write("app/old.yaml", kubeObject("v1", "ConfigMap", "name: old", ""))
	c.up.AddFile("https://files.example.org/settings.yaml", []byte(kubeObject("v1", "ConfigMap", "name: settings", "data: {a: b}")))
	c.Write("app/overlay/kustomization.yaml", "namespace: web\nnamePrefix: app-\nresources: [https://files.example.org/settings.yaml]\n")
	const addons = "[{name: ./app, values: {look: {size: 2}}}, {name: ./base, version: 2.0}]"
	c.installAddons(addons)
	c.Write("journal", "")
	empty := c.revisions()

	dryRun := c.Run("addon", "apply", "--kubeconfig", c.kubeconfig, "--dry-run").Stdout
	assert.Regexp(t, `(?s)base:.*apply 1 CustomResourceDefinition.*wait for 1 Custom.*apply 1 Widget.*app:.*install the chart web`, dryRun)
	assert.Equal(t, empty, c.revisions())

	assert.Equal(t, []string{"base: applied", "app: applied"}, c.addon("apply", "app"))
	assert.Equal(t, []string{"pre base", "post base", `post app {"image":"example.org/web:1","shape":"round","size":2}`}, c.takeJournal())
	assert.Subset(t, strings.Fields(c.Read("used")), []string{"kubectl", "helm"})

	applied := c.revisions() + c.kubectl("get", "widgets", "-A", "-o", "yaml")
	assert.Equal(t, []string{"base: unchanged", "app: unchanged"}, c.addon("apply"))
	assert.Equal(t, applied, c.revisions()+c.kubectl("get", "widgets", "-A", "-o", "yaml"))
	assert.Empty(t, c.takeJournal())
	require.Regexp(t, `default +old `, applied)

	c.Write("app/addon.yaml", app)
	c.installAddons(addons)
	c.up.Close()
	c.kubectl("delete", "widget", "first", "--namespace=base")
	assert.Equal(t, []string{"base: applied", "app: outdated"}, c.addon("list"))
	assert.Equal(t, []string{"base: repaired", "app: applied"}, c.addon("apply"))
	assert.NotRegexp(t, `default +old `, c.revisions())
	assert.Regexp(t, `web +app-settings `, c.revisions())

	assert.Contains(t, c.failAddon(2, "remove", "base"), "addon app requires base")
	c.kubectl("create", "--filename", c.Write("mine.yaml", kubeObject("example.org/v1", "Widget", "name: mine", "")))
	c.takeJournal()
	assert.Contains(t, c.failAddon(1, "remove", "base", "app"), "would take with them Widget default/mine; delete")
	assert.Equal(t, []string{"uninstall app", "uninstall base"}, c.takeJournal())
	assert.Equal(t, []string{"base: removed"}, c.addon("remove", "--all", "--force"))
	assert.Equal(t, empty, c.revisions())
	assert.Regexp(t, `(?s)base +Terminating.*kube-public +Active`, c.kubectl("get", "namespaces"))
}

func TestAddonsWaitForWorkloadsAndRenameImagesOnlyForDocker(t *testing.T) {
	c := newAddonCluster(t)
	c.addChart(chartRepo, "web", "1.0.0", chartArchive(t, "web", "1.0.0", map[string]string{
		"templates/settings.yaml": kubeObject("v1", "ConfigMap", "name: web", "data: {image: 'example.org/helper:1'}"),
	}))
	c.addImage("docker.io/library/agent:latest")
	c.addImage("example.org/helper:1")
	c.Write("agent/addon.yaml", "name: agent\nmanifests: agent.yaml\ncharts: {repo: '"+chartRepo+"', name: web, version: 1.0.0}\n")
	c.Write("agent/agent.yaml", agentSet)
	c.Write("later/addon.yaml", "name: later\nrequires: agent\n")
	c.Write("apart/addon.yaml", "name: apart\n")
	c.installAddons("[./agent, ./later, ./apart]")
	names := func() string {
		return c.kubectl("get", "daemonset/agent", "configmap/web", "--output=jsonpath={..containers[0]['name','image','args']} {..data.image}")
	}
	// No controller runs, so the test says how far the pods are.
	report := func(generation, available int) {
		c.kubectl("patch", "daemonset/agent", "--subresource=status", "--type=merge", fmt.Sprintf(
			`--patch={"status": {"observedGeneration": %d, "desiredNumberScheduled": 2, "updatedNumberScheduled": 2, "numberAvailable": %d}}`, generation, available))
	}

	assert.Contains(t, c.failAddon(1, "apply", "--timeout=2s"), "DaemonSet default/agent is not taken up by its controller")
	assert.Equal(t, []string{"agent: unfinished", "later: not applied", "apart: applied"}, c.addon("list"))
	assert.Equal(t, `agent agent ["--helper-image=example.org/helper:1"] example.org/helper:1`, names())
	report(1, 2)
	assert.Equal(t, []string{"agent: applied", "later: applied"}, c.addon("apply", "later"))

	c.kubectl("create", "--filename", c.Write("node.yaml", kubeObject("v1", "Node", "name: old", "status: {nodeInfo: {containerRuntimeVersion: 'docker://28.0.4'}}")))
	report(2, 1)
	assert.Contains(t, c.failAddon(1, "apply", "agent", "--timeout=2s"), "has 1 of 2 pods ready")
	const site = "127.0.0.1:1/bundles/prod/1/"
	assert.Equal(t, "agent "+site+`docker.io/library/agent:latest ["--helper-image=`+site+`example.org/helper:1"] `+site+"example.org/helper:1", names())
}

func TestDeployAppliesAddonsWithTheirPlaybooks(t *testing.T) {
	need.Root(t)
	need.Tool(t, "ansible-playbook")
	c := newAddonCluster(t)
	c.Env = append(c.Env, "ANSIBLE_BECOME_ALLOW_SAME_USER=1", "ANSIBLE_PIPELINING=1")
	require.NoError(t, mini.Write(c.Path("kubespray"), c.up))
	const checksums = "kubespray/roles/kubespray_defaults/vars/main.yml"
	standIn := c.up.AddFile(bundledKubectl, []byte(mini.Content(bundledKubectl)))
	c.Write(checksums, strings.Replace(c.Read(checksums), standIn, c.up.AddFile(bundledKubectl, []byte(c.wrapper("kubectl"))), 1))
	c.Write("kubespray/cluster.yml", fmt.Sprintf(
		"- {hosts: all, gather_facts: false, tasks: [copy: {src: %q, dest: '{{ artifacts_dir }}/'}]}\n", c.Write("admin.conf", c.Read("apiserver/kubeconfig"))))
	c.Write("hosts.ini", "[etcd:children]\nkube_control_plane\n[kube_control_plane]\n"+c.localNode("cp1", ""))
	c.up.AddFile("https://files.example.org/tool", []byte("a tool"))
	c.Write("mine/addon.yaml", "name: mine\nfiles: https://files.example.org/tool\nplaybook: site.yml\nmanifests: map.yaml\n"+journalHooks)
	c.Write("mine/map.yaml", kubeObject("v1", "ConfigMap", "name: mine", ""))
	c.Write("mine/site.yml", "- {hosts: all, gather_facts: false, tasks: [get_url: {url: '{{ spraycan_files_url }}/files.example.org/tool', dest: '{{ goal }}'}]}\n")
	c.spec(miniSpec + "addons: [./mine]")
	c.build("prod.tar")
	c.Serve("prod.tar")
	c.Run("env", "create", "a", "-i", "hosts.ini")
	assert.Contains(t, c.Fail(1, "addon", "apply", "a"), "run `spraycan deploy a` first")
	assert.Contains(t, c.Run("deploy", "a", "--dry-run").Stdout, " --bundle prod/1 a mine\n")
	assert.NotContains(t, c.Run("deploy", "a", "--dry-run", "--skip-addons").Stdout, "addon apply")

	assert.Regexp(t, `mine +- +applied`, c.Run("deploy", "a", "--skip-preflight", "--", "-e", "goal="+c.Path("fetched")).Stdout)
	assert.Equal(t, "a tool", c.Read("fetched"))
	assert.Equal(t, []string{"pre mine", "post mine"}, c.takeJournal())
	assert.Contains(t, c.Read("used"), "kubectl")
	var results []struct{ State string }
	require.NoError(t, json.Unmarshal([]byte(c.Run("addon", "apply", "a", "--force", "--json", "--", "-e", "goal="+c.Path("again")).Stdout), &results), "Ansible's output stays out of the JSON")
	assert.Equal(t, []struct{ State string }{{"applied"}}, results)
	assert.Equal(t, "a tool", c.Read("again"))
	assert.Contains(t, c.failAddon(2, "apply"), "its playbook needs an inventory")

	c.Write("more/spraycan.yaml", "name: more\ncontroller: false\naddons: [./other]\n")
	c.Write("more/other/addon.yaml", "name: other\n")
	c.build("more.tar", "-f", "more/spraycan.yaml")
	c.Run("install", "more.tar", "--no-start")
	assert.Contains(t, c.Fail(4, "addon", "apply", "a", "other"), `bundle prod/1 has no addon "other"`)
	c.Run("addon", "apply", "a", "--bundle", "more")
	assert.Regexp(t, `mine +- +applied.*\nother +- +not in the bundle`, c.Run("addon", "list", "a").Stdout)
	c.Run("addon", "remove", "a", "--all")
	assert.NotRegexp(t, `mine|other`, c.revisions())
}
