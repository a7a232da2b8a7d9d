package environment

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"time"
)

// The actions in a history that are no playbook command.
const (
	AddonApply  = "addon-apply"
	AddonRemove = "addon-remove"
)

// Run is one entry of an environment's history.
type Run struct {
	Action  string    `json:"action"`
	Bundle  string    `json:"bundle"`
	User    string    `json:"user"`
	Started time.Time `json:"started"`
	// Subject is the playbook or the node that the command was given.
	Subject string `json:"subject,omitempty"`
	// Ended is unset for a run that goes on, or was killed.
	Ended time.Time `json:"ended,omitzero"`
	// Status is Ansible's exit status if a playbook failed, and else spraycan's.
	Status int `json:"status"`
	// Partial marks a run that left out hosts, tasks or addons, and so may not have replaced the last.
	Partial bool `json:"partial,omitempty"`
	// Log is the name of a file in the environment's logs directory.
	Log string `json:"log"`

	// Effect says how far the run took the nodes to its Target. Runs of spraycan v0.1 have neither.
	Effect Effect    `json:"effect,omitempty"`
	Target *Versions `json:"target,omitempty"`
	// UpgradesControlPlane marks a deploy in which kubespray was told to upgrade the control plane too.
	UpgradesControlPlane bool `json:"upgradesControlPlane,omitempty"`
	// Found are the versions of Kubernetes that the cluster reported before the run.
	Found []string `json:"found,omitempty"`
	// Assumed are the versions of the pinned bundle, for the upgrade of a cluster that has no history.
	Assumed *Versions `json:"assumed,omitempty"`
}

// Versions are those of a cluster. Its hosts may differ in Kubernetes.
type Versions struct {
	Kubespray  string   `json:"kubespray"`
	Kubernetes []string `json:"kubernetes"`
}

// Effect is what a run did to the nodes.
type Effect string

// The effects.
const (
	// NoEffect is that of a run that started no playbook, or only one that changes nothing.
	NoEffect Effect = "none"
	// PartialEffect is that of a run that failed, or left out hosts or tasks.
	PartialEffect Effect = "partial"
	// CompleteEffect is that of a playbook that succeeded with all its hosts and tasks.
	CompleteEffect Effect = "complete"
)

// Result is how the run ended, in a word or two.
func (r Run) Result() string {
	switch {
	case r.Ended.IsZero():
		return "unfinished"
	case r.Status != 0:
		return fmt.Sprintf("failed (%d)", r.Status)
	}
	return "ok"
}

// LastRun returns nil before the first run.
func (e *Environment) LastRun() *Run {
	if len(e.Runs) == 0 {
		return nil
	}
	return &e.Runs[len(e.Runs)-1]
}

func (e *Environment) logOf(r Run) string { return e.Path("logs", r.Log) }

// BeginRun adds a run to the history, and returns its log. The caller holds the lock.
func (e *Environment) BeginRun(action, bundle string) (*os.File, error) {
	run := Run{Action: action, Bundle: bundle, User: currentUser(), Started: time.Now().UTC(), Effect: NoEffect}
	run.Log = fmt.Sprintf("%04d-%s-%s.log", len(e.Runs)+1, run.Started.Format("20060102T150405Z"), action)
	if err := os.MkdirAll(e.Path("logs"), 0o770); err != nil {
		return nil, err
	}
	e.Runs = append(e.Runs, run)
	if err := e.Save(); err != nil {
		return nil, err
	}
	return os.OpenFile(e.logOf(run), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o660)
}

// EndRun completes the last run, and saves the environment.
func (e *Environment) EndRun(status int) error {
	e.LastRun().Ended = time.Now().UTC()
	e.LastRun().Status = status
	return e.Save()
}

func currentUser() string {
	if current, err := user.Current(); err == nil {
		return cmp.Or(os.Getenv("SUDO_USER"), current.Username)
	}
	return "user " + strconv.Itoa(os.Getuid())
}
