package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/harness"
	"github.com/spraycan/spraycan/test/need"
)

func TestPlanEqualsRealAnsibleForEveryGolden(t *testing.T) {
	data := need.Shared(t, "kubespray")
	goldens, err := filepath.Glob(filepath.Join(data, "golden/*/*.json"))
	require.NoError(t, err)
	require.NotEmpty(t, goldens)
	for _, path := range goldens {
		var golden struct {
			Kubespray, Case string
			Files           []struct{ URL, Checksum string }
			Images          []string
		}
		raw, err := os.ReadFile(path)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(raw, &golden))
		t.Run(golden.Kubespray+"/"+golden.Case, func(t *testing.T) {
			t.Parallel()
			inventory := filepath.Join(data, "cases", golden.Case+"@"+golden.Kubespray)
			if _, err := os.Stat(inventory); err != nil {
				inventory = filepath.Join(data, "cases", golden.Case)
			}
			u := harness.New(t)
			u.Write("spraycan.yaml", fmt.Sprintf("name: golden\nkubespray: {version: %s, source: %q}\ninventories: [%q]\n",
				golden.Kubespray, filepath.Join(data, "fixtures", golden.Kubespray), inventory))

			want, got := map[string]string{}, map[string]string{}
			for _, file := range golden.Files {
				want["file "+file.URL] = file.Checksum
			}
			for _, image := range golden.Images {
				want["image "+image] = ""
			}
			plan := planOf(u, "--offline")
			for _, artifact := range plan.Artifacts {
				if artifact.Origin == "downloads" {
					got[artifact.Kind+" "+artifact.Ref] = artifact.Checksum
				}
			}
			assert.Equal(t, want, got)
			assert.Equal(t, golden.Kubespray, plan.Kubespray)
		})
	}
}

// BenchmarkPlan times the whole command, from the start of its process.
func BenchmarkPlan(b *testing.B) {
	data := need.Shared(b, "kubespray")
	for _, hosts := range []int{3, 1000} {
		b.Run(fmt.Sprint(hosts, " hosts"), func(b *testing.B) {
			u := harness.New(b)
			require.NoError(b, os.CopyFS(u.Path("inventory/group_vars"), os.DirFS(filepath.Join(data, "cases/sample@v2.31.0/group_vars"))))
			for i := 1; i <= hosts; i++ {
				u.Write(fmt.Sprintf("inventory/host_vars/node%d.yml", i), fmt.Sprintf("ansible_host: 10.0.%d.%d\nip: '{{ ansible_host }}'\n", i/250, i%250))
			}
			u.Write("inventory/hosts.ini", fmt.Sprintf("[kube_control_plane]\nnode[1:3]\n[etcd]\nnode[1:3]\n[kube_node]\nnode[1:%d]\n", hosts))
			u.Write("spraycan.yaml", fmt.Sprintf("name: bench\nkubespray: {source: %q}\ninventories: [inventory]\nnodes: [{os: ubuntu-24.04}, {os: ubuntu-24.04, arch: arm64}]\n",
				filepath.Join(data, "fixtures/v2.31.0")))
			for b.Loop() {
				u.Run("plan", "--json", "--offline")
			}
		})
	}
}
