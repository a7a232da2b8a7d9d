package kubespray

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/need"
)

// wholeTree returns the directory of a whole release. Nothing provides those in CI.
func wholeTree(t testing.TB, version string) string {
	t.Helper()
	trees := os.Getenv("SPRAYCAN_TEST_TREES")
	if trees == "" {
		t.Skip("set SPRAYCAN_TEST_TREES to a directory of whole kubespray releases, named by their tags")
	}
	return filepath.Join(trees, version)
}

type beyondEntry struct {
	When, Value, Checksum string
	Kind                  manifests.Kind
}

// setup is an inventory and vars.
type setup struct {
	hosts string
	vars  []string
}

var (
	equals  = regexp.MustCompile(`^(\w+)(?: \| lower)? == ('[\w-]+')$`)
	enabled = regexp.MustCompile(`^\w+$`)
)

// switchOn returns a cluster in which a condition holds.
func switchOn(t *testing.T, when string) setup {
	t.Helper()
	const armWorker = "[kube_control_plane]\ncp ansible_architecture=aarch64\n[kube_node]\n"
	const children = "[k8s_cluster:children]\nkube_control_plane\nkube_node\n"
	on := setup{hosts: twoHosts}
	when, _, _ = strings.Cut(when, " or ")
	for term := range strings.SplitSeq(when, " and ") {
		switch match := equals.FindStringSubmatch(term); {
		case match != nil:
			on.vars = append(on.vars, match[1]+": "+match[2])
		case enabled.MatchString(term):
			on.vars = append(on.vars, term+": true")
		case term == "'kube_control_plane' not in group_names":
			on.hosts = armWorker + "worker\n[etcd]\ncp\n" + children
		case term == "'k8s_cluster' not in group_names":
			on.hosts = armWorker + "[etcd]\ndetached\n" + children
		case term == "not groups.get('etcd')":
			on.hosts = "[kube_control_plane]\ncp\n[kube_node]\nworker\n" + children
		default:
			vars, known := map[string]string{
				"container_manager in ['containerd', 'crio']":                                "container_manager: containerd",
				"kubelet_csr_approver_enabled | default(kubelet_rotate_server_certificates)": "kubelet_rotate_server_certificates: true",
				"kube_major_version is version('v1.29', '<')":                                "kube_version: v1.28.14",
				"custom_cni_chart_release_name | length > 0": "custom_cni_chart_release_name: net\ncustom_cni_chart_ref: mine/net\n" +
					"custom_cni_chart_repository_url: https://charts.example/\ncustom_cni_chart_version: 1.2.3",
			}[term]
			require.True(t, known, term)
			on.vars = append(on.vars, vars)
		}
	}
	return on
}

func (s setup) plan(t *testing.T, tree *Tree) *Plan {
	t.Helper()
	plan, err := planOf(tree, Input{Inventories: inventory(t, s.hosts), Vars: manifests.Vars(strings.Join(s.vars, "\n"))})
	require.NoError(t, err)
	return plan
}

func find(plan *Plan, kind manifests.Kind, ref string) manifests.Need {
	at := slices.IndexFunc(plan.Needs, func(n manifests.Need) bool { return n.Kind == kind && n.Ref == ref })
	if at < 0 {
		return manifests.Need{}
	}
	return plan.Needs[at]
}

func checkBeyond(t *testing.T, open func(t testing.TB, version string) *Tree) {
	for _, file := range glob(t, need.Shared(t, "kubespray/beyond"), "*.json") {
		version := strings.TrimSuffix(filepath.Base(file), ".json")
		t.Run(version, func(t *testing.T) {
			tree := open(t, version)
			var entries []beyondEntry
			readJSON(t, file, &entries)
			off := setup{hosts: twoHosts}.plan(t, tree)
			assert.Empty(t, refs(off, manifests.OriginRole))
			plans := map[string]*Plan{}
			for _, entry := range entries {
				if plans[entry.When] == nil {
					plans[entry.When] = switchOn(t, entry.When).plan(t, tree)
				}
				if entry.Value == "" {
					entry.Value = "https://charts.example net 1.2.3"
				}
				got := find(plans[entry.When], entry.Kind, entry.Value)
				assert.Equal(t, manifests.OriginRole, got.Origin, "%s with %s", entry.Value, entry.When)
				assert.Equal(t, entry.Checksum, got.Checksum, entry.Value)
				assert.NotEqual(t, manifests.OriginRole, find(off, entry.Kind, entry.Value).Origin)
			}
		})
	}
}

func TestBeyondTheLoopFromVariablesAlone(t *testing.T) { checkBeyond(t, fixture) }

func TestBeyondTheLoopFromWholeTrees(t *testing.T) {
	checkBeyond(t, func(t testing.TB, version string) *Tree {
		tree, err := Open(os.DirFS(wholeTree(t, version)))
		require.NoError(t, err)
		return tree
	})
}
