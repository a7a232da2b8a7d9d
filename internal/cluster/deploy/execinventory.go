package deploy

import (
	"errors"
	"os"

	"github.com/spraycan/spraycan/internal/fileio"
)

// These inventories of a kit give the user's own Ansible commands what kubespray arranges for itself.
const (
	bastionInventory = "exec-bastion.yml"
	groupsInventory  = "exec-groups.yml"
)

func (w *workspace) writeExecInventories() error {
	bastion, groups, err := w.cluster.AdHocInventories()
	if err != nil {
		return err
	}
	if bastion == nil {
		err = os.RemoveAll(w.path(bastionInventory))
	} else {
		err = fileio.WriteFileAtomic(w.path(bastionInventory), bastion, 0o644)
	}
	return errors.Join(err, fileio.WriteFileAtomic(w.path(groupsInventory), groups, 0o644))
}

// execInventories returns the sources for a program of the user's. A kit of an earlier version has only the user's.
func (w *workspace) execInventories() []string {
	var sources []string
	if exists(w.path(bastionInventory)) {
		sources = append(sources, w.path(bastionInventory))
	}
	sources = append(sources, w.sources...)
	if exists(w.path(groupsInventory)) {
		sources = append(sources, w.path(groupsInventory))
	}
	return sources
}
