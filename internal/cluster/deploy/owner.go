package deploy

import (
	"io"
	"path/filepath"

	"github.com/spraycan/spraycan/internal/cluster/endpoint"
	"github.com/spraycan/spraycan/internal/cluster/environment"
	"github.com/spraycan/spraycan/internal/fault"
)

// newOwner returns the ID of the user that a setup names as the owner.
func newOwner(env *environment.Environment, setup Setup) (int, error) {
	group := env.Operators()
	switch {
	case group == nil:
		return 0, fault.Usage.Errorf("--owner is for a site with operators, and no group can write %s",
			env.Site().EnvironmentsDir())
	case !group.Outranked():
		return 0, fault.Usage.Errorf("only root can change the owner of an environment; run this with sudo")
	case setup.Apply:
		return 0, fault.Usage.Errorf("change the owner first, and pass --apply in a second command")
	}
	id, known := group.UserID(setup.Owner)
	if !known {
		return 0, fault.Usage.Errorf("--owner: this host has no user %q", setup.Owner)
	}
	return id, nil
}

// changeOwner makes an environment root's alone, and then updates it; or hands it to the operators.
func changeOwner(env *environment.Environment, setup Setup, console Console, update func(Setup) error) error {
	owner, err := newOwner(env, setup)
	if err != nil {
		return err
	}
	if owner != 0 {
		if setup.changesContent() {
			return fault.Usage.Errorf("pass --owner %s alone, and make other changes as an operator", setup.Owner)
		}
		return env.HandOver(owner)
	}
	sources, err := sourcesOf(setup, console.In)
	if err != nil {
		return err
	}
	if err := env.LockForRoot(sources); err != nil {
		return err
	}
	defer env.Unlock()
	return update(Setup{Bundle: setup.Bundle, Addons: setup.Addons})
}

// sourcesOf returns the inventories, Terraform project and endpoints that a setup names.
func sourcesOf(setup Setup, in io.Reader) (sources environment.Sources, err error) {
	sources.Flags = setup.Endpoints
	sources.Inventories, err = absoluteInventories(setup.Inventories)
	if err != nil {
		return sources, err
	}
	if setup.Terraform != "" {
		sources.Terraform, err = filepath.Abs(setup.Terraform)
		if err != nil {
			return sources, err
		}
	}
	sources.Ansible, err = ansibleSettings(environment.Ansible{}, setup)
	if err != nil {
		return sources, err
	}
	sources.NamesArgs = setup.AnsibleArgs != nil
	sources.NamesConfig = setup.AnsibleConfig != ""
	sources.Endpoints, err = endpoint.Choice{}.With(setup.Endpoints, in)
	return sources, err
}

func (s Setup) changesContent() bool {
	flags := s.Endpoints
	named := len(s.Inventories) + len(flags.Registry) + len(flags.Files) + len(flags.Packages) + len(flags.Mirrors)
	forAnsible := s.AnsibleArgs != nil || s.AnsibleConfig != ""
	return named > 0 || s.Bundle != "" || s.Terraform != "" || !s.Addons.isEmpty() || forAnsible
}
