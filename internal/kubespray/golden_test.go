package kubespray

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/platform"
	"github.com/spraycan/spraycan/internal/sorted"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/need"
)

const newest = "v2.31.0"

func fixture(t testing.TB, version string) *Tree {
	t.Helper()
	tree, err := Open(os.DirFS(need.Shared(t, "kubespray/fixtures/"+version)))
	require.NoError(t, err)
	return tree
}

func readJSON(t *testing.T, file string, into any) {
	t.Helper()
	data, err := os.ReadFile(file)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, into))
}

func glob(t *testing.T, dir, pattern string) []string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(dir, pattern))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	return files
}

func planOf(tree *Tree, in Input) (*Plan, error) {
	cluster, err := tree.Cluster(in)
	if err != nil {
		return nil, err
	}
	return cluster.Plan()
}

// refs returns the refs of one origin, each with its checksum if it has one.
func refs(plan *Plan, origin manifests.Origin) []string {
	var lines []string
	for _, n := range plan.Needs {
		if n.Origin == origin {
			lines = append(lines, strings.TrimSpace(n.Ref+" "+n.Checksum))
		}
	}
	return sorted.Set(lines)
}

func TestDownloadsEqualRealAnsibles(t *testing.T) {
	for _, dir := range glob(t, need.Shared(t, "kubespray/golden"), "v*") {
		version := filepath.Base(dir)
		tree := fixture(t, version)
		for _, file := range glob(t, dir, "*.json") {
			var golden struct {
				Case        string
				KubeVersion string `json:"kube_version"`
				Files       []struct{ URL, Checksum string }
				Images      []string
			}
			readJSON(t, file, &golden)
			t.Run(version+"/"+golden.Case, func(t *testing.T) {
				inventory := filepath.Join(need.Shared(t, "kubespray/cases"), golden.Case)
				if _, err := os.Stat(inventory + "@" + version); err == nil {
					inventory += "@" + version
				}
				plan, err := planOf(tree, Input{Inventories: []string{inventory}})
				require.NoError(t, err)
				want := golden.Images
				for _, f := range golden.Files {
					want = append(want, strings.TrimSpace(f.URL+" "+f.Checksum))
				}
				assert.Equal(t, sorted.Set(want), refs(plan, manifests.OriginDownloads))
				assert.Equal(t, golden.KubeVersion, plan.KubeVersion)
			})
		}
	}
}

type goldenRepo struct {
	URL, Line   string
	Key         string `json:"gpg_key"`
	Fingerprint string `json:"gpg_fingerprint"`
}

type goldenPackages struct {
	Targets []struct {
		OS       string
		Runtime  string `json:"container_manager"`
		Packages []struct{ Name, Version string }
		Repos    []goldenRepo
	}
	Optional []struct {
		OS, When    string
		Adds, Drops []string
	}
}

func packagesOf(t *testing.T, tree *Tree, system string, vars manifests.Vars) NodePackages {
	t.Helper()
	cluster, err := tree.Cluster(Input{Vars: vars, Nodes: []manifests.Node{{OS: system, Arch: "amd64"}}})
	require.NoError(t, err)
	nodes, err := cluster.Packages()
	require.NoError(t, err)
	require.Len(t, nodes, 1)
	return nodes[0]
}

// assertPackages allows, beyond want, only precautions and what is always carried.
func assertPackages(t *testing.T, want []string, got NodePackages) {
	t.Helper()
	always := []string{"iputils"}
	if got.Node.Packaging() == platform.Apt {
		always = []string{"iputils-ping", "python3-minimal"}
	}
	var names []string
	for _, p := range got.Packages {
		if !p.Precaution || slices.Contains(want, p.Name) {
			names = append(names, strings.TrimSuffix(p.Name+"="+p.Version, "="))
		}
	}
	assert.Equal(t, sorted.Set(slices.Concat(want, always)), sorted.Set(names))
}

func assertRepositories(t *testing.T, want []goldenRepo, got []Repository) {
	t.Helper()
	require.Len(t, got, len(want))
	for i, repo := range got {
		assert.Equal(t, strings.ReplaceAll(want[i].URL, "$basearch", "x86_64"), repo.URL)
		assert.Equal(t, want[i].Key, repo.KeyURL)
		assert.Equal(t, want[i].Fingerprint, strings.Join(repo.Fingerprints, " "))
		_, suite, _ := strings.Cut(want[i].Line, repo.URL+" ")
		assert.Equal(t, suite, strings.Join(append([]string{repo.Suite}, repo.Components...), " "))
	}
}

func TestPackagesEqualRealAnsibles(t *testing.T) {
	switches := map[string]manifests.Vars{
		"kube_proxy_mode == 'iptables'": "kube_proxy_mode: iptables",
		"kube_proxy_mode == 'nftables'": "kube_proxy_mode: nftables",
		"ntp_enabled and ntp_timezone":  "{ntp_enabled: true, ntp_timezone: Etc/UTC}",
		"access_ip is defined":          "", "main_access_ip is defined": "", "python3 is not installed": "",
		"kube_network_plugin == 'calico' and calico_wireguard_enabled": "calico_wireguard_enabled: true",
	}
	for _, file := range glob(t, need.Shared(t, "kubespray/packages"), "*.json") {
		version := strings.TrimSuffix(filepath.Base(file), ".json")
		tree := fixture(t, version)
		var golden goldenPackages
		readJSON(t, file, &golden)
		base := map[string][]string{}
		for _, target := range golden.Targets {
			var want []string
			for _, p := range target.Packages {
				want = append(want, strings.TrimSuffix(p.Name+"="+p.Version, "="))
			}
			base[target.OS+" "+target.Runtime] = want
			t.Run(version+"/"+target.OS+"/"+target.Runtime, func(t *testing.T) {
				got := packagesOf(t, tree, target.OS, manifests.Vars("container_manager: "+target.Runtime))
				assertPackages(t, want, got)
				assertRepositories(t, target.Repos, got.Repositories)
			})
		}
		for _, option := range golden.Optional {
			t.Run(version+"/"+option.OS+"/"+option.When, func(t *testing.T) {
				vars, known := switches[option.When]
				if !known {
					vars = manifests.Vars(option.When + ": true")
				}
				want := slices.DeleteFunc(slices.Concat(base[option.OS+" containerd"], option.Adds),
					func(name string) bool { return slices.Contains(option.Drops, name) })
				assertPackages(t, want, packagesOf(t, tree, option.OS, vars))
			})
		}
	}
}
