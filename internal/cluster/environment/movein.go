package environment

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/internal/ui"
	"github.com/spraycan/spraycan/overrides"
)

// IsUntouched reports whether no run has changed a node yet.
func (e *Environment) IsUntouched() bool {
	return !slices.ContainsFunc(e.Runs, func(run Run) bool { return run.Effect != NoEffect })
}

// Inherited describes the cluster that the environment has found running, unless that has been reset since.
func (e *Environment) Inherited() *overrides.MovedIn {
	if e.hasCompleted(func(p kubespray.Playbook) bool { return p.Change == kubespray.RemovesCluster }) {
		return nil
	}
	return e.MovedIn
}

// IsMovingIn reports whether some nodes of an inherited cluster may still be as they were found.
func (e *Environment) IsMovingIn() bool {
	return e.Inherited() != nil && !e.hasCompleted(kubespray.Playbook.InstallsEverywhere)
}

func (e *Environment) hasCompleted(matches func(kubespray.Playbook) bool) bool {
	return slices.ContainsFunc(e.Runs, func(run Run) bool {
		playbook, isPlaybook := kubespray.PlaybookOf(run.Action)
		return isPlaybook && run.Effect == CompleteEffect && matches(playbook)
	})
}

// leftIn returns where kubespray may have left keys and a kubeconfig in an inventory's directory.
func leftIn(dir string) []string {
	keys, _ := fs.Glob(os.DirFS(dir), "credentials/*.creds") // The pattern is valid.
	return append(keys, kubeconfigFile)
}

// HasEarlierRun reports whether kubespray has run with the inventories before.
func (e *Environment) HasEarlierRun() bool {
	for _, inventory := range e.Linked() {
		dir := inventoryDir(inventory)
		for _, name := range leftIn(dir) {
			if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
				return true
			}
		}
	}
	return false
}

// AdoptCredentials copies what an earlier run of kubespray has left beside the inventories, as
// new keys would not fit that cluster. It replaces nothing, and says what it has copied.
func (e *Environment) AdoptCredentials(log *ui.Log) error {
	for _, inventory := range e.Linked() {
		dir := inventoryDir(inventory)
		for _, name := range leftIn(dir) {
			switch err := e.adopt(dir, name); {
			case err == nil:
				log.Printf("Copied %s into %s", text.Printable(filepath.Join(dir, name)), e.Name)
			case !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrExist):
				return err
			}
		}
	}
	return nil
}

func (e *Environment) adopt(dir, name string) error {
	if _, err := os.Lstat(e.Path(name)); err == nil {
		return fs.ErrExist
	}
	data, err := e.readBeside(dir, name)
	if err != nil {
		return err
	}
	return e.createPrivate(name, data)
}

// AdoptKubeconfig keeps the kubeconfig of a node, where the environment has none.
func (e *Environment) AdoptKubeconfig(data []byte) error {
	plain, isPlain := plainKubeconfig(data)
	if !isPlain {
		return errors.New("it names a program or another file; put one that works here at " + e.Kubeconfig())
	}
	return e.createPrivate(kubeconfigFile, plain)
}

func (e *Environment) createPrivate(name string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(e.Path(name)), 0o770); err != nil {
		return err
	}
	return fileio.CreateAtomic(e.Path(name), data, 0o600)
}
