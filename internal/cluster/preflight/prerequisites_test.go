package preflight

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/need"
)

func demandingSite() Site {
	return Site{
		Endpoints: sites("https://10.0.0.5:8443"),
		Packages: []manifests.Artifact{{
			Need: manifests.Need{Platforms: []string{"rhel-10/amd64"}}, Name: "kernel-modules-extra", Version: "6.12.0-2.el10",
		}},
		Hosts: map[string]kubespray.Prerequisites{"cp": {
			Modules:      []kubespray.KernelModule{{Name: "br_netfilter", Why: "kube-proxy"}, {Name: "ip_vs", Why: "ipvs"}},
			Ports:        []kubespray.Port{{Number: "8443", Variable: "kube_apiserver_port"}},
			ServiceRange: "10.233.0.0/18", Subscription: "rh_subscription_org_id", Rsync: "download_run_once",
		}},
	}
}

func TestWhatKubesprayTakesForGrantedIsNamed(t *testing.T) {
	const healthy = "uid=0 machine=x86_64 python=yes os=rhel-10.1 kernel=6.12.0-1.el10.x86_64 finished=yes "
	cases := map[string]string{
		"":                       "",
		"noroute=10.233.0.1":     "a lasting route for 10.233.0.0/18",
		"noroute=10.96.0.1":      "",
		"nomodules=dummy":        "",
		"nomodules=br_netfilter": "lacks the modules br_netfilter, for kube-proxy; install kernel-modules-extra-6.12.0-1.el10.x86_64 there",
		"nomodules=br_netfilter kernel=6.12.0-2.el10.x86_64":     "",
		"nomodules=br_netfilter kernel=6.12.0-2.el10.x86_64+rt":  "install kernel-rt-modules-extra-6.12.0-2.el10.x86_64 there",
		"nomodules=ip_vs kernel=6.8.0-1-aws":                     "install linux-modules-extra-6.8.0-1-aws there",
		"nomodules=ip_vs kernelgone=yes":                         "restart the node",
		"subscriptions=subscription.rhsm.redhat.com":             "rh_subscription_org_id has kubespray register it",
		"subscriptions=subscription.rhsm.redhat.com proxied=yes": "",
		"subscriptions=subscription.rhsm.redhat.com os=rocky-10": "",
		"subscriptions=satellite.corp.example":                   "",
	}
	if OwnNetwork() != "" {
		cases["network="+OwnNetwork()] = "needs port 8443; change kube_apiserver_port"
	}
	for facts, problem := range cases {
		output := "spraycan:" + strings.Join(strings.Fields(healthy+facts), "\nspraycan:")
		node := judge(demandingSite(), answer{Host: "cp", Output: output})
		if problem == "" {
			assert.Empty(t, node.Problems, facts)
		} else if assert.Len(t, node.Problems, 1, facts) {
			assert.Contains(t, node.Problems[0], problem)
		}
	}
}

func TestADeadProxyDoesNotStopARun(t *testing.T) {
	const facts = "uid=0 machine=x86_64 python=yes os=rhel-10.1 finished=yes proxies=proxy.example:3128"
	output := "spraycan:" + strings.ReplaceAll(facts, " ", "\nspraycan:")
	node := judge(demandingSite(), answer{Host: "cp", Output: output})
	assert.Empty(t, node.Problems)
	assert.Contains(t, strings.Join(node.Warnings, "\n"), "cannot reach the proxy proxy.example:3128")
}

func TestDownloadingOnceNeedsRsyncOnTheSite(t *testing.T) {
	bin := t.TempDir()
	t.Setenv("PATH", bin)
	assert.ErrorContains(t, checkSitePrograms(demandingSite(), Report{{Host: "cp"}}).Err(), "set download_run_once to false")
	assert.Empty(t, checkSitePrograms(demandingSite(), Report{{Host: "other"}}))
	require.NoError(t, os.WriteFile(filepath.Join(bin, "rsync"), nil, 0o755))
	assert.Empty(t, checkSitePrograms(demandingSite(), Report{{Host: "cp"}}))
}

// isolatedProbe runs the probe with a network and a /lib/modules of its own, after a script has set them up.
const isolatedProbe = `
mkdir "$1/upper" "$1/work"
mount -t overlay overlay -o "lowerdir=/usr/lib,upperdir=$1/upper,workdir=$1/work" /usr/lib
mkdir -p /lib/modules && mount -t tmpfs tmpfs /lib/modules
ip link set lo up
eval "$2"
sh probe.sh 0 '' /tmp 'test_builtin test_absent' 10.233.0.1`

func TestTheProbeAsksTheKernelAndModprobe(t *testing.T) {
	need.Root(t)
	for _, tool := range []string{"ip", "unshare", "depmod"} {
		need.Tool(t, tool)
	}
	probe := func(setup string) facts {
		output, err := exec.Command("unshare", "--mount", "--net", "sh", "-ec", isolatedProbe, "sh", t.TempDir(), setup).CombinedOutput()
		require.NoError(t, err, "%s", output)
		return answer{Output: string(output)}.facts()
	}
	container := probe("")
	assert.Empty(t, container["nomodules"])
	assert.Equal(t, "10.233.0.1", container["noroute"])
	assert.NotEqual(t, OwnNetwork(), container["network"])

	machine := probe(`ip route add 10.233.0.0/18 dev lo; dir=/lib/modules/$(uname -r); mkdir $dir
		echo kernel/test_builtin.ko >$dir/modules.builtin; depmod`)
	assert.Equal(t, "test_absent", machine["nomodules"])
	assert.Empty(t, machine["noroute"]+machine["kernelgone"])

	updated := probe("mkdir /lib/modules/99; touch /lib/modules/99/modules.dep")
	assert.Equal(t, "test_builtin test_absent", updated["nomodules"])
	assert.NotEmpty(t, updated["kernelgone"])
}
