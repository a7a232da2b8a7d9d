package kubespray

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/versions"
	"github.com/spraycan/spraycan/manifests"
)

// settingsFor are the settings that make a term of a rule's switch hold, where the term does not spell them.
var settingsFor = map[string]string{
	"nvidia_driver_install_supported": "",
	"custom_cni_chart_release_name": "custom_cni_chart_release_name: net\ncustom_cni_chart_ref: mine/net\n" +
		"custom_cni_chart_repository_url: https://charts.example/\ncustom_cni_chart_version: 1.2.3",
}

// switchSettings returns the settings for each way in which a rule's switch can be on.
func switchSettings(t *testing.T, when string) (all []string) {
	for alternative := range strings.SplitSeq(when, " or ") {
		var lines []string
		for term := range strings.SplitSeq(alternative, " and ") {
			line, known := settingsFor[term]
			if match := equals.FindStringSubmatch(term); match != nil {
				line = match[1] + ": " + match[2]
			} else if !known {
				require.Regexp(t, enabled, term)
				line = term + ": true"
			}
			lines = append(lines, line)
		}
		all = append(all, strings.Join(lines, "\n"))
	}
	return all
}

// Releases before v2.16 know the groups only by their older names.
const twoHostsByBothNames = twoHosts + "[kube-master:children]\nkube_control_plane\n[kube-node:children]\nkube_node\n" +
	"[k8s-cluster:children]\nk8s_cluster\n"

func TestWholeReleasesPlanWithEachSwitchOn(t *testing.T) {
	for _, dir := range glob(t, wholeTree(t, ""), "v2.*") {
		if versions.Compare(filepath.Base(dir)[1:], "2.14") < 0 {
			continue
		}
		t.Run(filepath.Base(dir), func(t *testing.T) {
			tree, err := Open(os.DirFS(dir))
			require.NoError(t, err)
			switches := []string{""}
			for _, r := range tree.rules {
				if r.When != "" && tree.has("roles/"+r.Role) {
					switches = append(switches, switchSettings(t, r.When)...)
				}
			}
			slices.Sort(switches)
			hosts := inventory(t, twoHostsByBothNames)
			nodes := []manifests.Node{{OS: "ubuntu-22.04", Arch: "amd64"}}
			for _, settings := range slices.Compact(switches) {
				plan, err := planOf(tree, Input{Inventories: hosts, Nodes: nodes, Vars: manifests.Vars(settings)})
				if assert.NoError(t, err, settings) && settings == "" {
					assert.Empty(t, slices.Concat(plan.Gaps, plan.TreeGaps))
				}
			}
			assert.Empty(t, tree.uncovered(), "what its roles name, and no rule plans")
		})
	}
}
