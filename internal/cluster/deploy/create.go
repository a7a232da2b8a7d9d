package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spraycan/spraycan/internal/cluster/endpoint"
	"github.com/spraycan/spraycan/internal/cluster/environment"
	"github.com/spraycan/spraycan/internal/cluster/operators"
	"github.com/spraycan/spraycan/internal/cluster/terraform"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/process"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/ui"
)

// Setup says what an environment is made of. What it leaves unset stays as it is.
type Setup struct {
	Bundle      string
	Inventories []string
	// Terraform is a directory of configuration, or a file of its outputs.
	Terraform string
	// Apply runs Terraform first, which asks unless Approved.
	Apply, Approved bool
	Endpoints       endpoint.Flags
	Addons          AddonSetup
	// AnsibleArgs replace those that the environment keeps, unless they are nil.
	AnsibleArgs []string
	// AnsibleConfig is the path of an ansible.cfg, "none" or "auto".
	AnsibleConfig string
	// Owner is root, to make the environment root's alone, or the user who gets it for all operators.
	Owner string

	// picksBundle lets a new environment take another bundle than the one installed last.
	picksBundle bool
}

// Create makes an environment, if the bundle covers its inventory.
func Create(ctx context.Context, s *site.Site, name string, setup Setup, console Console) error {
	bundle, err := s.Find(setup.Bundle)
	if err != nil {
		return err
	}
	env, err := environment.New(s, name, bundle.ID())
	if err != nil {
		return err
	}
	defer env.Unlock()
	earlierFiles, err := env.UsersFiles()
	if err != nil {
		return err
	}
	next, err := configureNew(ctx, env, setup, console)
	if err == nil {
		ui.NewLog(console.Err).Printf("environment %s is pinned to %s; next: spraycan %s %[1]s", name, env.Bundle, next)
		return nil
	}
	// The removal is refused once there is Terraform state, which alone knows of the machines made so far.
	hasOnlyCopies := len(earlierFiles) == 0 && !setup.Apply
	if removeErr := env.RemoveLocked(hasOnlyCopies); removeErr != nil {
		saveErr := env.Endpoints.SaveLogins(env.LoginsDir(), env.Save)
		advice := fmt.Errorf("environment %s is kept, as it holds state; go on with `spraycan env update %[1]s`", name)
		return errors.Join(err, saveErr, advice)
	}
	return err
}

// Update changes an environment's inventories or pin, and reads Terraform's outputs again.
// It touches no node, and a change that the bundle does not cover is taken back.
func Update(ctx context.Context, env *environment.Environment, setup Setup, console Console) error {
	if setup.Owner != "" {
		return changeOwner(env, setup, console, func(rest Setup) error { return update(ctx, env, rest, console) })
	}
	if err := env.Lock(); err != nil {
		return err
	}
	defer env.Unlock()
	return update(ctx, env, setup, console)
}

func update(ctx context.Context, env *environment.Environment, setup Setup, console Console) error {
	if err := moveChangesAside(env, ui.NewLog(console.Err)); err != nil {
		return err
	}
	if setup.Bundle != "" {
		bundle, err := env.Site().Find(setup.Bundle)
		if err != nil {
			return err
		}
		env.Bundle = bundle.ID()
		env.Upgrading = ""
	}
	links := env.Linked()
	hosts, _ := os.ReadFile(env.TerraformHosts()) // There need be none.
	err := configure(ctx, env, setup, console)
	if err != nil && len(setup.Inventories) > 0 {
		err = errors.Join(err, env.Link(links))
	}
	if err != nil && hosts != nil {
		err = errors.Join(err, fileio.WriteFileAtomic(env.TerraformHosts(), hosts, 0o600))
	}
	return err
}

func configure(ctx context.Context, env *environment.Environment, setup Setup, console Console) error {
	present := env.Endpoints
	chosen, err := process.Await(ctx, func() (endpoint.Choice, error) {
		return present.With(setup.Endpoints, console.In)
	})
	if err != nil {
		return err
	}
	env.Endpoints = chosen
	env.Ansible, err = ansibleSettings(env.Ansible, setup)
	if err != nil {
		return err
	}
	values, err := chooseAddons(ctx, env, setup.Addons, console)
	if err != nil {
		return err
	}
	if len(setup.Inventories) > 0 || setup.Terraform != "" {
		env.Admin = cmp.Or(operators.SudoUser(), env.Admin)
	}
	if err := link(env, setup.Inventories); err != nil {
		return err
	}
	if path := cmp.Or(setup.Terraform, env.Terraform); path != "" {
		if err := readTerraform(env, path, setup, console); err != nil {
			return err
		}
	} else if setup.Apply {
		return fault.Usage.Errorf("--apply needs --terraform")
	}
	if setup.picksBundle && mayBeRunning(env) {
		pinFirstCovering(ctx, env, console)
	}
	w, err := newRun(env, Options{}, console)
	if err != nil {
		return err
	}
	if err := w.refresh(ctx, ui.NewLog(console.Err)); err != nil {
		return err
	}
	if err := w.tools.CheckAnsible(ctx); err != nil {
		return err
	}
	if !setup.Addons.isEmpty() || setup.Bundle != "" {
		if err := w.checkAddonValues(ctx, values, ui.NewLog(console.Err)); err != nil {
			return err
		}
	}
	if err := errors.Join(env.AdoptCredentials(ui.NewLog(console.Err)), env.WriteAddonValues(values)); err != nil {
		return err
	}
	return env.Endpoints.SaveLogins(env.LoginsDir(), env.Save)
}

func link(env *environment.Environment, inventories []string) error {
	if len(inventories) == 0 {
		return nil
	}
	paths, err := absoluteInventories(inventories)
	if err != nil {
		return err
	}
	return env.Link(paths)
}

func absoluteInventories(inventories []string) (paths []string, err error) {
	for _, inventory := range inventories {
		path, err := filepath.Abs(inventory)
		if err == nil {
			_, err = os.Stat(path)
		}
		if err != nil {
			return nil, fault.Usage.Errorf("the inventory cannot be read: %w", err)
		}
		paths = append(paths, path)
	}
	return paths, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// readTerraform writes the environment's hosts from Terraform's outputs, after an apply if the setup asks for one.
func readTerraform(env *environment.Environment, path string, setup Setup, console Console) error {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	isSameProject := absolute == env.Terraform
	env.Terraform = absolute
	if err := env.CheckSources(env.Terraform); err != nil {
		return err
	}
	project := terraform.Project{Path: env.Terraform, State: env.TerraformState(), In: console.In, Log: console.Err}
	if err := errors.Join(project.Check(setup.Apply), os.MkdirAll(env.TerraformDir(), 0o770)); err != nil {
		return err
	}
	if setup.Apply {
		if isSameProject && !exists(project.State) && exists(env.TerraformHosts()) {
			return fault.Usage.Errorf("the machines of %s are in the state of %s, and --apply would make them again; "+
				"run Terraform there, and then `spraycan env update %[1]s`", env.Name, env.Terraform)
		}
		if err := project.Apply(setup.Approved); err != nil {
			return err
		}
	}
	outputs, err := project.Outputs()
	if err != nil {
		return err
	}
	inventory, err := terraform.Inventory(outputs)
	if err != nil {
		return fault.Usage.Errorf("%s: %w", path, err)
	}
	return fileio.WriteFileAtomic(env.TerraformHosts(), inventory, 0o600)
}
