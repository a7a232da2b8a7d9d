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
	"github.com/spraycan/spraycan/test/upstream"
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
	p.up.AddFile(bundledHelm, upstream.Tarball(map[string]string{"linux-" + runtime.GOARCH + "/helm": c.wrapper("helm")}))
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
	c.Write("mine/site.yml", "- {hosts: k8s_cluster, gather_facts: false, tasks: [get_url: {url: '{{ spraycan_files_url }}/files.example.org/tool', dest: '{{ goal }}'}]}\n")
	c.spec(miniSpec + "addons: [./mine]")
	c.build("prod.tar")
	c.Serve("prod.tar")
	c.Run("env", "create", "a", "-i", "hosts.ini")
	assert.Contains(t, c.Fail(1, "addon", "apply", "a"), "run `spraycan deploy a` first")
	assert.Regexp(t, `\s--bundle prod/1[\s\\]+a[\s\\]+mine\n`, c.Run("deploy", "a", "--dry-run").Stdout)
	assert.NotRegexp(t, `addon[\s\\]+apply`, c.Run("deploy", "a", "--dry-run", "--skip-addons").Stdout)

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
