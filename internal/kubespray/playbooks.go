package kubespray

// Playbook is one of kubespray's playbooks, with the spraycan command that runs it. The command
// line, the run, the history, the version check and prune read all that they need from here.
type Playbook struct {
	// Command also names the run in an environment's history, so it never changes.
	Command string
	// File is the playbook's path in kubespray's tree.
	File string
	// Summary and Example are for the command's help.
	Summary, Example string
	// HostVariable gives the command the argument NODE, and is the variable that gets that host's name.
	HostVariable string

	Change Change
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
}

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
			Change:  InstallsAllNodes, AppliesAddons: true, NeedsFacts: true,
		},
		{
			Command: "scale", File: "scale.yml",
			Summary: "Add the inventory's new workers to a cluster",
			Example: "  spraycan scale prod -- --limit worker3",
			Change:  InstallsNewNodes, NeedsFacts: true,
		},
		{
			Command: "upgrade", File: "upgrade-cluster.yml",
			Summary: "Upgrade a cluster, node by node",
			Example: "  spraycan upgrade prod --bundle prod/4",
			Change:  UpgradesCluster, MovesPin: true, AppliesAddons: true, NeedsFacts: true,
		},
		{
			Command: "reset", File: "reset.yml",
			Summary: "Remove a cluster and its data from the nodes",
			Example: "  spraycan reset prod\n  spraycan reset prod --yes --restore-nodes",
			Change:  RemovesCluster, Destroys: "Kubernetes and etcd, with all their data",
			Confirmation: "reset_confirmation=yes",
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

// Destructive reports whether the user has to confirm a run.
func (p Playbook) Destructive() bool { return p.Destroys != "" }

// Installs reports whether a run puts the bundle's versions on any node.
func (p Playbook) Installs() bool { return p.Change == InstallsNewNodes || p.InstallsEverywhere() }

// InstallsEverywhere reports whether a complete run leaves every node with the bundle's content.
func (p Playbook) InstallsEverywhere() bool {
	return p.Change == InstallsAllNodes || p.Change == UpgradesCluster
}
