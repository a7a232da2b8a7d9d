package environment

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spraycan/spraycan/internal/fault"
)

// An environment links to its inventories and does not copy them. So there is one inventory to
// edit, and whatever it reaches by a relative path stays in reach.
const inventoryName = "inventory"

// link returns the path of the link to the i-th inventory: inventory, inventory.2 and so on.
func (e *Environment) link(i int) string {
	if i == 0 {
		return e.Path(inventoryName)
	}
	return e.Path(fmt.Sprintf("%s.%d", inventoryName, i+1))
}

// TerraformHosts is the inventory that is made from Terraform's outputs.
func (e *Environment) TerraformHosts() string { return e.Path(terraformHosts) }

// Linked returns the absolute paths of the user's inventories. A file or directory that has been
// put in a link's place stands for itself.
func (e *Environment) Linked() []string {
	paths := []string{}
	for i := 0; ; i++ {
		path := e.link(i)
		if _, err := os.Lstat(path); err != nil {
			return paths
		}
		if target, err := os.Readlink(path); err == nil {
			path = target
			if !filepath.IsAbs(target) {
				path = e.Path(target)
			}
		}
		paths = append(paths, path)
	}
}

// Inventories returns all that Ansible is to read. The user's come last, and so have the last word.
func (e *Environment) Inventories() []string {
	if e.Terraform == "" {
		return e.Linked()
	}
	return append([]string{e.TerraformHosts()}, e.Linked()...)
}

// CheckInventories fails if one has been moved, or is closed to this user, or is not safe for root.
func (e *Environment) CheckInventories() error {
	if err := e.CheckSources(e.Inventories()...); err != nil {
		return err
	}
	var failures []error
	for _, path := range e.Inventories() {
		if _, err := os.Stat(path); err != nil {
			failures = append(failures, fault.Usage.Errorf("the inventory of %s cannot be read: %w\n"+
				"put it back, or see `spraycan env update --help`", e.Name, err))
		}
	}
	return errors.Join(failures...)
}

// Link replaces the environment's inventories with those at absolute paths.
func (e *Environment) Link(paths []string) error {
	old := e.Linked()
	for i, path := range old {
		if path == e.link(i) {
			return fault.Usage.Errorf("%s is not a link; move it out of the environment first", path)
		}
	}
	for i := range old {
		if err := os.Remove(e.link(i)); err != nil {
			return err
		}
	}
	for i, path := range paths {
		if err := os.Symlink(path, e.link(i)); err != nil {
			return err
		}
	}
	return nil
}

// inventoryDir returns Ansible's inventory_dir for a file or a directory.
func inventoryDir(inventory string) string {
	if info, err := os.Stat(inventory); err == nil && !info.IsDir() {
		return filepath.Dir(inventory)
	}
	return inventory
}

// readBeside reads a file from an inventory's directory. Root follows no link out of there, as
// operators can read the kubeconfig that it becomes.
func (e *Environment) readBeside(dir, name string) ([]byte, error) {
	path := filepath.Join(dir, name)
	if _, err := os.Stat(path); err != nil || !e.Operators().Outranked() {
		return os.ReadFile(path)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	data, err := root.ReadFile(name)
	if err != nil {
		return nil, fault.Usage.Errorf("root does not copy %s: %w\nput the file itself in the place of a link",
			path, err)
	}
	return data, nil
}
