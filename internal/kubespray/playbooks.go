package kubespray

import "strings"

// Playbook is one of kubespray's playbooks, with the spraycan command that runs it. The command
// line, the run, the history, the version check and prune read all that they need from here.
type Playbook struct {
	// Command also names the run in an environment's history, so it never changes.
	Command string
	// File is the playbook's path in kubespray's tree.
	File string
	// Summary, Details and Example are for the command's help.
	Summary, Details, Example string
	// HostVariable gives the command the argument NODE, and is the variable that gets that host's name.
	HostVariable string

	Change  Change
	Members Members
	// Destroys is what the playbook removes. If it is set, the user has to confirm the run.
	Destroys string
	// Confirmation is the assignment that keeps kubespray from asking a second time.
	Confirmation string

	// MovesPin gives the command --bundle, to which a complete run pins the environment.
	MovesPin bool
	// AppliesAddons ends the run with the bundle's addons.
	AppliesAddons bool
	// NeedsFacts is set if the playbook needs the facts of the hosts outside a --limit.
	NeedsFacts bool
	// RenewsFacts is set if the playbook gathers the facts of all its hosts, so that cached ones can go first.
	RenewsFacts bool
}

// Members is what a playbook has to do with the hosts that keep the cluster's keys and data.
type Members int

// The zero value is for a playbook that leaves them alone.
const (
	// NeedsFirstHosts takes the first host of each group for the keeper of the keys.
	NeedsFirstHosts Members = iota + 1
	// RemovesHost takes out one host, which may be among them.
	RemovesHost
	// ReplacesHosts has new hosts take the place of lost ones. It reads facts before it gathers them.
	ReplacesHosts
)

// Change is what a playbook does to the versions of a cluster.
type Change int

// The changes.
const (
	// KeepsVersions installs nothing.
	KeepsVersions Change = iota + 1
	// InstallsNewNodes leaves the nodes that are there alone.
	InstallsNewNodes
	// InstallsAllNodes gives each node the kubelet, and does not upgrade a control plane that is there.
	InstallsAllNodes
	// UpgradesCluster upgrades the control plane and each node.
	UpgradesCluster
	// RemovesCluster leaves no version behind.
	RemovesCluster
)

// Playbooks returns the table of playbook commands, in the order of the help.
func Playbooks() []Playbook {
	return []Playbook{
		{
			Command: "deploy", File: "cluster.yml",
			Summary: "Install a cluster, or bring it in line with its inventory",
			Example: "  spraycan deploy prod\n  spraycan deploy prod -- --user ops --vault-password-file vault.txt",
			Change:  InstallsAllNodes, Members: NeedsFirstHosts, AppliesAddons: true,
			NeedsFacts: true, RenewsFacts: true,
		},
		{
			Command: "scale", File: "scale.yml",
			Summary: "Add the inventory's new workers to a cluster",
			Example: "  spraycan scale prod -- --limit worker3",
			Change:  InstallsNewNodes, Members: NeedsFirstHosts,
			NeedsFacts: true, RenewsFacts: true,
		},
		{
			Command: "upgrade", File: "upgrade-cluster.yml",
			Summary: "Upgrade a cluster, node by node",
			Example: "  spraycan upgrade prod --bundle prod/4",
			Change:  UpgradesCluster, Members: NeedsFirstHosts, MovesPin: true, AppliesAddons: true,
			NeedsFacts: true, RenewsFacts: true,
		},
		{
			Command: "remove-node", File: "remove-node.yml", HostVariable: "node",
			Summary: "Take a node out of a cluster",
			Details: `It drains the node, takes it out of etcd, resets it and deletes its Node. It refuses the first host of
the control plane or of etcd, and a removal that would cost etcd its quorum.`,
			Example: "  spraycan remove-node prod worker3\n  spraycan remove-node prod worker4 --unreachable --yes",
			Change:  KeepsVersions, Members: RemovesHost, NeedsFacts: true,
			Destroys: "Kubernetes, with its pods and their local data", Confirmation: "skip_confirmation=true",
		},
		{
			Command: "recover", File: "recover-control-plane.yml",
			Summary: "Replace lost hosts of the control plane and of etcd",
			Details: `Put the new machines last in the inventory's groups, in the place of the lost ones. It finds out what is
lost, takes that out of etcd and Kubernetes, and has the new hosts join. If etcd has lost its quorum,
it asks, and then goes on from the first host's data.`,
			Example: "  spraycan recover prod --dry-run\n  spraycan recover prod",
			Change:  InstallsAllNodes, Members: ReplacesHosts, AppliesAddons: true,
			NeedsFacts: true, RenewsFacts: true,
		},
		{
			Command: "reset", File: "reset.yml",
			Summary: "Remove a cluster and its data from the nodes",
			Example: "  spraycan reset prod\n  spraycan reset prod --yes --restore-nodes",
			Change:  RemovesCluster, Destroys: "Kubernetes and etcd, with all their data",
			Confirmation: "reset_confirmation=yes", RenewsFacts: true,
		},
	}
}

// PlaybookOf returns the playbook that a command runs, and false for a command that runs none.
func PlaybookOf(command string) (Playbook, bool) {
	for _, playbook := range Playbooks() {
		if playbook.Command == command {
			return playbook, true
		}
	}
	return Playbook{}, false
}

// RunCommand runs each playbook that has no command of its own.
const RunCommand = "run"

// PlaybookAt returns the playbook at a path in kubespray's tree. The tree has most under several names.
func PlaybookAt(file string) Playbook {
	name := strings.ReplaceAll(strings.TrimPrefix(file, "playbooks/"), "_", "-")
	for _, playbook := range Playbooks() {
		if playbook.File == name {
			return playbook
		}
	}
	other := Playbook{Command: RunCommand, File: file, Change: KeepsVersions, RenewsFacts: file == FactsPlaybook}
	if file == "extra_playbooks/upgrade-only-k8s.yml" {
		other.Change = UpgradesCluster
	}
	return other
}

// Destructive reports whether the user has to confirm a run.
func (p Playbook) Destructive() bool { return p.Destroys != "" }

// Installs reports whether a run puts the bundle's versions on any node.
func (p Playbook) Installs() bool { return p.Change == InstallsNewNodes || p.InstallsEverywhere() }

// InstallsEverywhere reports whether a complete run leaves every node with the bundle's content.
func (p Playbook) InstallsEverywhere() bool {
	return p.Change == InstallsAllNodes || p.Change == UpgradesCluster
}
