package manifests

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSuccessor(t *testing.T) {
	policy := Policy{Replaces: []string{"old:5000", "harbor.example/k8s"}, External: []string{"old:5000/stays"}}
	bundled := []string{
		"registry.k8s.io/pause", "registry.k8s.io/pause", "registry.k8s.io/coredns", "registry.k8s.io/coredns/coredns",
		"quay.io/calico/node", "docker.io/calico/node", "old:5000/team/shop",
	}
	for old, want := range map[string]string{
		"old:5000/pause":                "registry.k8s.io/pause",
		"harbor.example/k8s/pause":      "registry.k8s.io/pause",
		"old:5000/coredns/coredns":      "registry.k8s.io/coredns/coredns",
		"old:5000/quay.io/calico/node":  "quay.io/calico/node",
		"old:5000/calico/node":          "",
		"old:5000/unpause":              "",
		"old:5000/other/team/shop":      "",
		"old:5000/stays/pause":          "",
		"harbor.example/team/pause":     "",
		"harbor.example/k8s/calico/cni": "",
	} {
		assert.Equal(t, want, policy.Successor(old, bundled), old)
	}
}
