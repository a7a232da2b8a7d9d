package rehearsal

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/kubespray/containers"
	"github.com/spraycan/spraycan/internal/site/misses"
	"github.com/spraycan/spraycan/manifests"
)

const objects = `[
{"kind": "Service", "metadata": {"namespace": "shop", "name": "db"}, "spec": {"selector": {"app": "db"}}},
{"kind": "Pod", "metadata": {"namespace": "monitoring", "name": "empty"}},
{"kind": "Pod", "metadata": {"namespace": "shop", "name": "web"}, "status": {"podIP": "10.233.64.7"},
 "spec": {"nodeName": "worker1", "initContainers": [{"image": "busybox"}],
  "containers": [{"image": "shop.example/web:1"}], "ephemeralContainers": [{"image": "shop.example/debug:1"}],
  "volumes": [{}, {"image": {"reference": "shop.example/data:1"}}]}},
{"kind": "CronJob", "metadata": {"namespace": "shop", "name": "backup"},
 "spec": {"jobTemplate": {"spec": {"template": {"spec": {"containers": [{"image": "shop.example/backup:1"}]}}}}}},
{"kind": "DaemonSet", "metadata": {"namespace": "shop", "name": "windows"}, "spec": {"template": {"spec": {
  "nodeSelector": {"kubernetes.io/os": "windows"}, "containers": [{"image": "shop.example/windows:1"}]}}}},
{"kind": "Deployment", "metadata": {"namespace": "shop", "name": "gateway"}, "spec": {"template": {"spec": {
  "containers": [{"image": "auto"}, {"image": "shop.example/local:1", "imagePullPolicy": "Never"}]}}}}]`

func takeCensus(t *testing.T) *census {
	t.Helper()
	var workloads []workload
	require.NoError(t, json.Unmarshal([]byte(objects), &workloads))
	c := newCensus("amd64")
	require.True(t, c.add(workloads))
	require.False(t, c.add(workloads), "nothing is new")
	return c
}

func TestEveryImageThatANodeWouldPullIsFound(t *testing.T) {
	assert.Equal(t, []string{
		"docker.io/library/busybox:latest", "shop.example/backup:1", "shop.example/data:1", "shop.example/debug:1",
		"shop.example/web:1",
	}, slices.Sorted(maps.Keys(takeCensus(t).images)))
}

func newEvidence(t *testing.T) evidence {
	t.Helper()
	dir := writeInventory(t, map[string]string{"hosts.ini": manyHosts, "group_vars/all.yml": `
ntp_servers: [time.plant.example iburst]
searchdomains: [corp.example]
peers: [{router_id: 10.9.0.1}]
tool_url: https://tools.example/tool
containerd_registry_auth: [{registry: "harbor.plant.example:5000"}, {registry: registry-1.docker.io}]`})
	cluster := readCluster(t, kubespray.Input{Inventories: []string{dir}})
	policy := manifests.Policy{External: []string{"files.plant.example/pub"}, Replaces: []string{"old.corp.example:5000"}}
	e := evidence{
		census: takeCensus(t), places: containers.ReadPlaces(cluster, policy),
		transcript: &transcript{onPlay: func(string) {}, onTask: func(string) {}},
		machines:   map[string]string{"192.0.2.4": "cp1"},
		systems:    map[string]string{"cp1": "debian-13"},
	}
	e.transcript.begin("deploy")
	return e
}

// print adds output, and returns a time at which it is the latest.
func (e evidence) print(output string) time.Time {
	time.Sleep(time.Millisecond)
	fmt.Fprint(e.transcript, output[:5])
	fmt.Fprint(e.transcript, output[5:])
	time.Sleep(time.Millisecond)
	return time.Now()
}

func TestEachFindingHasItsAskerAndItsCure(t *testing.T) {
	e := newEvidence(t)
	first := e.print("TASK [agent : Download] ****\n")
	second := e.print(`TASK [tool : Download] ***
fatal: [cp1]: FAILED! => {"url": "https://tools.example/v1/tool"}
`)
	e.print(`TASK [Optional] ***
fatal: [cp1]: FAILED! => {"msg": "No package matching 'vim' is available"}
...ignoring
TASK [Install] ***
fatal: [cp1]: FAILED! => {"msg": "No package matching 'nfs-common' is available"}
`)
	e.misses = []misses.Miss{
		{Kind: manifests.KindFile, Ref: "https://dl.example/agent", First: first, Client: "192.0.2.4"},
		{Kind: manifests.KindImage, Ref: "shop.example/backup:1", First: second, Client: "192.0.2.4"},
	}
	e.attempts = []attempt{
		{time: second, machine: "cp1", from: "192.0.2.4", host: "tools.example"},
		{time: second, machine: "cp1", from: "192.0.2.4", host: "tools.example.corp.example"},
		{time: second, machine: "worker1", from: "10.233.64.7", host: "198.51.100.7", port: 443},
	}
	var v Verdict
	e.judge(&v)
	assert.Equal(t, []Finding{
		{"file", "https://dl.example/agent", Asker{Host: "cp1", Task: "agent : Download"}},
		{"image", "shop.example/backup:1", Asker{Pod: "cronjob shop/backup"}},
		{"package", "nfs-common", Asker{Host: "cp1", Task: "Install"}},
		{"name", "tools.example", Asker{Host: "cp1", Task: "tool : Download"}},
		{"address", "198.51.100.7:443", Asker{Host: "worker1", Pod: "pod shop/web"}},
	}, v.Findings)
	assert.Empty(t, v.NotShown)
	assert.Equal(t, 4, fault.ExitCode(v.err()))

	var spec struct {
		Nodes []struct {
			OS, Arch string
			Packages []string
		}
		Extra struct {
			Files  []struct{ URL string }
			Images []string
		}
	}
	require.NoError(t, yaml.Unmarshal([]byte(v.Spec), &spec))
	assert.Equal(t,
		"{[{https://dl.example/agent} {https://tools.example/v1/tool}] [shop.example/backup:1]}",
		fmt.Sprint(spec.Extra))
	assert.Equal(t, "[{debian-13 amd64 [nfs-common]}]", fmt.Sprint(spec.Nodes))
}

func TestWhatIsInsideTheAirGapIsNoFinding(t *testing.T) {
	e := newEvidence(t)
	own := []string{"time.plant.example", "harbor.plant.example", "files.plant.example", "git.corp.example", "10.9.0.1"}
	inCluster := []string{"10.233.0.1", "10.233.70.2", "db.shop", "db.shop.svc", "db.shop.svc.k8s.corp", "224.0.0.251"}
	for _, host := range slices.Concat(own, inCluster, []string{"registry-1.docker.io", "10.9.0.2"}) {
		e.attempts = append(e.attempts, attempt{time: time.Now(), machine: "cp1", host: host})
	}
	var v Verdict
	e.judge(&v)
	require.Len(t, v.Findings, 2)
	assert.Equal(t, "registry-1.docker.io", v.Findings[0].Ref)
	assert.Equal(t, "10.9.0.2", v.Findings[1].Ref)
	require.Len(t, v.NotShown, len(own))
	for i, host := range own {
		assert.True(t, strings.HasPrefix(v.NotShown[i], host+" of your own network"), v.NotShown[i])
	}
}

func TestANamespaceDoesNotHideAPublicDomain(t *testing.T) {
	e := newEvidence(t)
	for _, host := range []string{"db-0.db.shop", "absent.monitoring", "vendor.shop"} {
		e.attempts = append(e.attempts, attempt{time: time.Now(), machine: "cp1", host: host})
	}
	var v Verdict
	e.judge(&v)
	require.Len(t, v.Findings, 1)
	assert.Equal(t, "vendor.shop", v.Findings[0].Ref)
}

func TestWhatDependsOnAReplacedMirrorIsAFinding(t *testing.T) {
	e := newEvidence(t)
	pull := attempt{time: e.print("TASK [Pull] ***\nok: [cp1]\n"), machine: "cp1", host: "old.corp.example"}
	fromPod := pull
	fromPod.from = "10.233.64.7"
	fromFailedTask := pull
	fromFailedTask.time = e.print("TASK [Fetch] ***\nfatal: [cp1]: FAILED! => {}\n")
	for asker, attempts := range map[string][]attempt{
		"": {pull}, "pod shop/web": {pull, fromPod}, "Fetch": {pull, fromFailedTask},
	} {
		e.attempts = attempts
		var v Verdict
		e.judge(&v)
		if asker == "" {
			assert.Empty(t, v.Findings)
		} else if assert.Len(t, v.Findings, 1, asker) {
			assert.Contains(t, v.Findings[0].String(), asker)
		}
	}
}

func TestAFailureWithNoMissNamesItsTaskAndExits5(t *testing.T) {
	e := newEvidence(t)
	e.print("TASK [fine] ***\nok: [cp1]\nTASK [etcd : Start] ***\nfatal: [cp1]: FAILED! => {}\nskipping: [cp2]\n")
	e.print("PLAY RECAP ***\ncp1 : ok=1\nspraycan: ansible-playbook failed\n")
	task, output := e.transcript.failure(0)
	assert.Equal(t, "etcd : Start", task)
	assert.Equal(t, "TASK [etcd : Start]\nfatal: [cp1]: FAILED! => {}\nspraycan: ansible-playbook failed", output)

	v := Verdict{Failures: []Failure{{Phase: "deploy", status: 5}}}
	assert.Equal(t, 5, fault.ExitCode(v.err()))
	v.Failures[0].status = 4
	assert.Equal(t, 4, fault.ExitCode(v.err()), "the site's own refusal")
}

func TestAFailedPullIsNeverPassedOver(t *testing.T) {
	e := newEvidence(t)
	carried := manifests.Need{Kind: manifests.KindImage, Ref: "shop.example/data:1"}
	e.lock = &manifests.Lock{Artifacts: []manifests.Artifact{{Need: carried}}}
	e.misses = []misses.Miss{{Kind: manifests.KindImage, Ref: "shop.example/pinned@sha256:00"}}
	for _, image := range []string{
		"shop.example/pinned:1@sha256:00", "shop.example/web:1", "shop.example/data:1",
		"harbor.plant.example:5000/app:1",
	} {
		e.unpulled = append(e.unpulled, failedPull{machine: "cp1", image: image, cause: "no space"})
	}
	var v Verdict
	e.judge(&v)
	require.Len(t, v.Findings, 2)
	assert.Equal(t, Finding{"image", "shop.example/web:1", Asker{Host: "worker1", Pod: "pod shop/web"}}, v.Findings[1])
	require.Len(t, v.Failures, 1)
	assert.Equal(t, "cp1 cannot pull shop.example/data:1, which the bundle has: no space", v.Failures[0].Output)
	assert.Equal(t, []string{"harbor.plant.example:5000/app:1, which is in your own network"}, v.NotShown)
}
