package addon

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/ui"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/need"
)

func TestReadiness(t *testing.T) {
	const ready, waiting, failed = "ready", "waiting", "failed"
	for object, want := range map[string]string{
		`"Deployment", "spec": {"replicas": 2}, "status": {"replicas": 2, "updatedReplicas": 2, "availableReplicas": 2}`:                ready,
		`"Deployment", "spec": {"replicas": 1}, "status": {"replicas": 2, "updatedReplicas": 1, "availableReplicas": 1}`:                waiting,
		`"Deployment", "metadata": {"generation": 2}, "status": {"observedGeneration": 1}`:                                              waiting,
		`"DaemonSet", "status": {"desiredNumberScheduled": 3, "updatedNumberScheduled": 2, "numberAvailable": 3}`:                       waiting,
		`"StatefulSet", "spec": {"replicas": 2, "updateStrategy": {"type": "OnDelete"}}, "status": {"readyReplicas": 2}`:                ready,
		`"StatefulSet", "spec": {"replicas": 1, "updateStrategy": {"rollingUpdate": {"partition": 1}}}, "status": {"readyReplicas": 1}`: ready,
		`"Job", "status": {"conditions": [{"type": "Complete", "status": "True"}]}`:                                                     ready,
		`"Job", "status": {"conditions": [{"type": "Failed", "status": "True"}]}`:                                                       failed,
		`"Pod", "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "False"}]}`:                                   waiting,
		`"CustomResourceDefinition", "status": {"conditions": null}`:                                                                    waiting,
	} {
		var l live
		require.NoError(t, json.Unmarshal([]byte(`{"kind": `+object+`}`), &l))
		err, got := l.readiness(), ready
		if _, passing := errors.AsType[notYet](err); passing {
			got = waiting
		} else if err != nil {
			got = failed
		}
		assert.Equal(t, want, got, object)
	}
}

func TestRenamingTouchesOnlyImages(t *testing.T) {
	table := renamer{Addon: "shop", Waive: []manifests.Waiver{}, Names: renames{
		"docker.io/library/nginx:latest": "site/nginx:latest",
		"example.org/a:1":                "site/a:1",
		"example.org/b:1":                "site/b:1",
	}}
	const manifest = `kind: Pod
metadata: {name: nginx, labels: {app: nginx}}
spec:
  containers:
    - {name: nginx, "image": "%nginx", args: [--helper=%a:1, example.org/a:10, mirror.example.org/a:1]}
  two: {image: {repository: %a, tag: "1"}}
  three: {image: {registry: example.org, repository: b, tag: "1"}}
`
	original := []byte(strings.NewReplacer("%nginx", "nginx", "%a", "example.org/a").Replace(manifest))
	var warnings strings.Builder
	renamed, err := table.apply(original, ui.NewLog(&warnings))
	want := strings.NewReplacer("%nginx", "site/nginx:latest", "%a", "site/a").Replace(manifest)
	assert.Equal(t, want, string(renamed))
	assert.ErrorContains(t, err, "spec.three.image names example.org/b:1 in a way that cannot be changed")

	table.Waive = []manifests.Waiver{{Gap: "addon-rename:shop:example.org/b:1"}}
	_, err = table.apply(original, ui.NewLog(&warnings))
	assert.NoError(t, err)
	assert.Empty(t, warnings.String())

	table.Waive = nil
	_, err = table.apply(original, ui.NewLog(&warnings))
	assert.NoError(t, err, "a lock that predates gaps")
	assert.Contains(t, warnings.String(), "example.org/b:1")
}

func TestSplitKeepsTextAndOpensLists(t *testing.T) {
	const first = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  folded: >\n    x\n\n    ---\n"
	objects, err := split([]byte(first + "--- # next\n# nothing\n---\n" + `{"kind": "List", "items": [
		{"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": {"name": "b"}},
		{"apiVersion": "gateway.networking.k8s.io/v1", "kind": "Gateway", "metadata": {"name": "c"}}]}`))
	require.NoError(t, err)
	assert.Equal(t, "---\n"+first, string(join(objects[:1])))
	assert.Equal(t, "1 ConfigMap, 1 Role", count(inStage(identities(objects), settings)))
	assert.Equal(t, "1 Gateway", count(inStage(identities(objects), customResources)))
}

func TestPackagesReachTheClustersNodesAsKubesprayDoes(t *testing.T) {
	dir := t.TempDir()
	playbook, err := writePackagesPlaybook(dir)
	require.NoError(t, err)
	ssh, inventory := filepath.Join(dir, "ssh"), filepath.Join(dir, "hosts.ini")
	require.NoError(t, os.WriteFile(ssh, []byte("#!/bin/sh\necho \"$*\" >>\"$0.words\"\nexit 255\n"), 0o700))
	require.NoError(t, os.WriteFile(inventory, []byte("bastion ansible_host=door ansible_user=jump\n[kube-master]\nold\n[kube_node]\nnew\n[etcd]\nstore\n"+
		"[k8s_cluster]\n[k8s_cluster:vars]\nansible_user=ops\n"), 0o600))
	command := exec.Command(need.Tool(t, "ansible-playbook"), "-i", inventory, playbook)
	command.Env = append(os.Environ(), "ANSIBLE_SSH_EXECUTABLE="+ssh, "ANSIBLE_GATHERING=explicit", "ANSIBLE_HOME="+dir, "LC_ALL=C.UTF-8")
	out, _ := command.CombinedOutput() // No host answers.
	words, err := os.ReadFile(ssh + ".words")
	require.NoError(t, err, string(out))
	for _, host := range []string{"old", "new"} {
		assert.Regexp(t, `(?s)User="ops".*ProxyCommand=.*-l jump\s+door.* `+host+" ", string(words))
	}
	assert.NotContains(t, string(words), " store ")
	assert.Regexp(t, `CA and package sources\] \*+\s+fatal: .*UNREACHABLE`, string(out), "the sources are set up first")
}
