package controlplane

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/kubespray"
)

// stateOf takes a word for each of the hosts h1, h2 and so on. etcd has three members, at 192.0.2.1 to 3.
// Those of the hosts that are "ok" are alive, and so is that of a host that is "unlisted" in the inventory.
func stateOf(t *testing.T, words string) *State {
	kinds := strings.Fields(words)
	var members, health []string
	for i := range 3 {
		url := fmt.Sprint("https://192.0.2.", i+1)
		isAlive := i < len(kinds) && (kinds[i] == "ok" || kinds[i] == "unlisted")
		members = append(members, fmt.Sprintf(`{"ID":%d,"peerURLs":["%s:2380"],"clientURLs":["%[2]s:2379"]}`, i+1, url))
		health = append(health, fmt.Sprintf(`{"endpoint":"%s:2379","health":%t}`, url, isAlive))
	}
	var layout kubespray.Layout
	answers := map[string]Answer{}
	for i, kind := range kinds {
		name := fmt.Sprint("h", i+1)
		// Each later host has later data, unless it is stopped.
		results := []string{
			"answers=yes", fmt.Sprintf("endpoint=192.0.2.%d:6443", i+1), "etcd_ca=yes", "etcd_data=yes", "etcd_peers=3",
			fmt.Sprintf(`etcd_status=[{"Status":{"header":{"cluster_id":7,"member_id":%d},"raftIndex":%[1]d}}]`, i+1),
			`etcd_members={"members":[` + strings.Join(members, ",") + "]}",
			"etcd_health=[" + strings.Join(health, ",") + "]",
		}
		count := map[string]int{"down": 0, "new": 1, "stopped": 5, "broken": 5, "leaderless": 6, "ok": 8}[kind]
		switch kind {
		case "worker":
			results, count = []string{"answers=yes", "worker=yes"}, 2
		case "client": // A control plane host that has never been in etcd.
			count = 2
		case "keyless":
			results, count = slices.Delete(results, 2, 3), 7
		}
		if kind == "unlisted" {
			continue
		}
		if kind == "broken" {
			layout.BrokenEtcd = append(layout.BrokenEtcd, name)
		}
		layout.Etcd = append(layout.Etcd, name)
		answers[name] = Answer{Output: "Welcome\r\nspraycan:" + strings.Join(results[:count], "\r\nspraycan:")}
	}
	layout.ControlPlanes = layout.Etcd
	state, err := Read(layout, answers)
	require.NoError(t, err)
	return state
}

func TestRecoveryFindsWhatIsLost(t *testing.T) {
	third := []string{"192.0.2.3"}
	for hosts, want := range map[string]Vars{
		"ok ok ok":     {},
		"ok ok new":    {LostMembers: third, NewMembers: []string{"h3"}, NewHosts: []string{"h3"}},
		"ok ok broken": {LostMembers: third, NewMembers: []string{"h3"}, SetAside: []string{"h3"}},
		"leaderless new broken": {
			Alone: true, NewMembers: []string{"h2", "h3"}, NewHosts: []string{"h2"}, SetAside: []string{"h3"},
		},
	} {
		recovery, err := stateOf(t, hosts).PlanRecovery()
		require.NoError(t, err, hosts)
		want.FirstMember = "h1"
		assert.Equal(t, fmt.Sprintf("%+v", want), fmt.Sprintf("%+v", recovery.MendEtcd().Vars), hosts)
		assert.Equal(t, want.Alone, recovery.Warning() != "", hosts)
	}
}

func TestRecoveryRefusesWhereAGuessCouldCostData(t *testing.T) {
	for hosts, want := range map[string]string{
		"ok ok down":                        "h3 does not answer",
		"new ok ok":                         "would start a second cluster",
		"ok ok worker":                      "run `spraycan remove-node` on it first",
		"new new new":                       "nothing to recover from",
		"broken ok ok":                      "h2 has its data",
		"ok ok stopped":                     "h3 has data of etcd, and is no healthy member",
		"ok ok unlisted new":                "healthy member at https://192.0.2.3:2380",
		"leaderless stopped new":            "enough hosts have its data",
		"leaderless leaderless new new new": "h2 has later data",
	} {
		_, err := stateOf(t, hosts).PlanRecovery()
		assert.ErrorContains(t, err, want, hosts)
	}
}

func TestRemovalKeepsTheQuorum(t *testing.T) {
	require.NoError(t, stateOf(t, "ok ok ok").CheckRemoval("h3", false))
	require.NoError(t, stateOf(t, "ok ok down").CheckRemoval("h3", true))
	require.ErrorContains(t, stateOf(t, "ok ok down").CheckRemoval("h3", false), "--unreachable")
	require.ErrorContains(t, stateOf(t, "ok ok down").CheckRemoval("h2", false), "would lose its quorum")
	require.ErrorContains(t, stateOf(t, "down ok ok").CheckRemoval("h3", false), "h1, which does not answer")

	assert.Equal(t, "https://192.0.2.3:2380", stateOf(t, "ok ok down").PeerURL("h3"))
	assert.Empty(t, stateOf(t, "ok ok unlisted down").PeerURL("h4"), "a member that lives is not the lost node's")
	assert.Equal(t, noPeer, stateOf(t, "ok ok ok down").PeerURL("h4"))
}

func TestOnlyANewFirstHostStopsADeployment(t *testing.T) {
	for _, hosts := range []string{"new new new", "ok new new", "ok down ok", "down ok ok", "keyless keyless new"} {
		require.NoError(t, stateOf(t, hosts).CheckGroups(), hosts)
	}
	for _, hosts := range []string{"new down ok", "client ok ok", "client keyless keyless", "keyless ok ok"} {
		assert.ErrorContains(t, stateOf(t, hosts).CheckGroups(), "put h1 last", hosts)
	}
}

func TestRemovingAHostThatHasLeftEtcd(t *testing.T) {
	left := stateOf(t, "ok ok ok new")
	require.NoError(t, left.CheckRemoval("h4", false))
	left.RemovalNeedsMember = true
	require.ErrorContains(t, left.CheckRemoval("h4", false), "only in the group kube_node")

	lost := stateOf(t, "ok ok down")
	lost.RemovalNeedsMember = true
	require.NoError(t, lost.CheckRemoval("h3", true))
}

func TestTheEndpointMovesOnlyFromAHostThatGoes(t *testing.T) {
	moves := func(state *State, named string, leaving ...string) bool {
		answers := map[string]Answer{"h1": {Output: "spraycan:endpoint=" + named}}
		_, moves := state.MoveEndpoint(answers, state.ControlPlanes, leaving...)
		return moves
	}
	assert.True(t, moves(stateOf(t, "ok ok new"), "192.0.2.3:6443"))
	assert.True(t, moves(stateOf(t, "ok ok ok"), "192.0.2.3:6443", "h3"))
	assert.False(t, moves(stateOf(t, "ok ok new"), "192.0.2.2:6443"))
	assert.False(t, moves(stateOf(t, "ok ok new"), "api.example.org:6443"))
	balanced := stateOf(t, "ok ok new")
	balanced.HasBalancer = true
	assert.False(t, moves(balanced, "192.0.2.100:6443"))
}
