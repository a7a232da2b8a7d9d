// Package upkeep has the playbooks for a cluster's certificates, etcd's data and OS updates, for which kubespray has
// none. Their work is done by scripts, one step of which a node runs at a time.
package upkeep

import (
	"embed"
	"io/fs"
	"slices"
	"testing/fstest"

	"github.com/spraycan/spraycan/internal/kubespray"
)

var (
	//go:embed playbooks
	playbooks embed.FS
	//go:embed scripts/common.sh
	commonScript []byte
	//go:embed scripts/x509.sh
	x509Script []byte
	//go:embed scripts/certs.sh
	certsScript []byte
	//go:embed scripts/etcd.sh
	etcdScript []byte
	//go:embed scripts/os.sh
	osScript []byte
)

// The scripts.
const (
	Certs = "certs.sh"
	Etcd  = "etcd.sh"
	OS    = "os.sh"
)

// The playbooks. Each takes the variables of the type with its name.
const (
	StepPlaybook    = "step.yml"
	RenewPlaybook   = "renew.yml"
	SavePlaybook    = "save.yml"
	RestorePlaybook = "restore.yml"
)

// Step runs one step of a script on all hosts at once. Each host gives an [Answer].
type Step struct {
	// Words are the script, the step and its arguments.
	Words []string `yaml:"spraycan_words"`
	// WaitSeconds, if set, is how long the script waits for each component.
	WaitSeconds int `yaml:"spraycan_restart_timeout,omitempty"`
	// LimitSeconds, if set, is how long a host has to answer.
	LimitSeconds int `yaml:"spraycan_step_limit,omitempty"`
}

// LookSeconds is the limit of a step that only reads. Without one, ssh waits many minutes for a silent host.
const LookSeconds = 90

// Renew renews the certificates of one host after another. A host that has come through gives an [Answer].
type Renew struct {
	Signers []Signer `yaml:"spraycan_signers"`
	// Restart restarts each host's control plane, and waits for it.
	Restart bool `yaml:"spraycan_restart"`
}

// Signer is a host with the key for one kind of certificate, as certs.sh names them.
type Signer struct {
	Authority string `yaml:"authority"`
	Host      string `yaml:"host"`
}

// Save fetches a snapshot from one host.
type Save struct {
	Snapshot string `yaml:"spraycan_snapshot"`
}

// Restore stops the control plane and etcd, and gives each member new data. It starts nothing again.
type Restore struct {
	// ID names the restore in the nodes' files. It has only letters and digits.
	ID             string   `yaml:"spraycan_id"`
	Snapshot       string   `yaml:"spraycan_snapshot"`
	Members        []string `yaml:"spraycan_members"`
	InitialCluster string   `yaml:"spraycan_initial_cluster"`
	// Revisions is added to the snapshot's revision.
	Revisions int64 `yaml:"spraycan_revisions"`
}

// Files returns the playbooks with their role and scripts.
func Files() fs.FS {
	files := fstest.MapFS{
		"files/" + Certs: {Data: slices.Concat(commonScript, x509Script, certsScript)},
		"files/" + Etcd:  {Data: slices.Concat(commonScript, etcdScript)},
		"files/" + OS:    {Data: slices.Concat(commonScript, osScript)},
	}
	// Embedded files can always be read.
	top, _ := fs.Sub(playbooks, "playbooks")
	_ = fs.WalkDir(top, ".", func(name string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() {
			data, _ := fs.ReadFile(top, name)
			files[name] = &fstest.MapFile{Data: data}
		}
		return nil
	})
	return files
}

// Hosts are the names of a cluster's hosts, in the inventory's order.
type Hosts struct{ All, ControlPlane, Etcd []string }

// Sort sorts hosts by their groups.
func Sort(hosts []kubespray.Host) Hosts {
	var sorted Hosts
	for _, host := range hosts {
		sorted.All = append(sorted.All, host.Name)
		if slices.Contains(host.Groups, "kube_control_plane") {
			sorted.ControlPlane = append(sorted.ControlPlane, host.Name)
		}
		if slices.Contains(host.Groups, "etcd") {
			sorted.Etcd = append(sorted.Etcd, host.Name)
		}
	}
	return sorted
}

// IsCore reports whether a host runs the control plane or etcd.
func (h Hosts) IsCore(name string) bool {
	return slices.Contains(h.ControlPlane, name) || slices.Contains(h.Etcd, name)
}

// Core returns the hosts that run the control plane or etcd.
func (h Hosts) Core() []string {
	return slices.DeleteFunc(slices.Clone(h.All), func(name string) bool { return !h.IsCore(name) })
}

// Workers returns the other hosts.
func (h Hosts) Workers() []string { return slices.DeleteFunc(slices.Clone(h.All), h.IsCore) }
