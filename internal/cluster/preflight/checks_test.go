package preflight

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/spraycan/spraycan/manifests"
)

func TestJudge(t *testing.T) {
	site := Site{Endpoints: sites("https://10.0.0.5:8443"), Bundle: "prod/1", Nodes: []manifests.Node{{OS: "alma-9", Arch: "amd64"}}}
	const healthy = "sent=1000 time=1300 uid=0 machine=x86_64 os=almalinux-9.4 free=20000000 route4=1 addresses=10.0.0.7 finished=yes "
	for _, c := range []struct{ facts, ip, problem string }{
		{},
		{"route4=0", "10.0.0.7", ""},
		{"route4=0", "", "no default route"},
		{"", "10.0.0.8", "its addresses are 10.0.0.7"},
		{"os=almalinux-10.0", "", "add {os: alma-10.0, arch: amd64}"},
		{"time=1900", "", "5m0s ahead"},
		{"free=1000", "", "make room"},
		{"endpoint1=certificate", "", "does not trust"},
	} {
		output := "Welcome\r\n"
		for fact := range strings.FieldsSeq(healthy + c.facts) {
			output += "spraycan:" + fact + "\r\n"
		}
		node := judge(site, answer{Output: output, IP: c.ip, IPv4: true, received: time.Unix(1600, 0)})
		if c.problem == "" {
			assert.Empty(t, node.Problems)
		} else if assert.Len(t, node.Problems, 1, c.problem) {
			assert.Contains(t, node.Problems[0], c.problem)
		}
	}
}

func TestTheSitesHostAsANode(t *testing.T) {
	if OwnNetwork() == "" {
		t.Skip("needs Linux")
	}
	site := Site{Endpoints: sites("https://site.example:6443")}
	const output = "spraycan:finished=yes\nspraycan:uid=0\nspraycan:machine=x86_64\nspraycan:python=yes\nspraycan:hosts=0\nspraycan:network="
	node := judge(site, answer{Output: output + OwnNetwork()})
	assert.Contains(t, strings.Join(node.Problems, "\n"), "Kubernetes needs port 6443")
	assert.Contains(t, strings.Join(node.Warnings, "\n"), "put site.example into its /etc/hosts")
	other := judge(site, answer{Output: output + "another"})
	assert.Empty(t, append(other.Problems, other.Warnings...))
}

func TestAnAddressFromFactsCountsAsStated(t *testing.T) {
	node := judge(Site{Endpoints: sites("https://a")}, answer{Output: "spraycan:finished=yes\nspraycan:uid=0\nspraycan:machine=x86_64\nspraycan:route4=0\n", IPv4: true, Stated: []string{"ip"}})
	assert.Empty(t, node.Problems)
}
