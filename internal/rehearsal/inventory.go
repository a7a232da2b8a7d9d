package rehearsal

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/kubespray/ansible"
	"github.com/spraycan/spraycan/internal/kubespray/containers"
	"github.com/spraycan/spraycan/internal/kubespray/jinja"
)

// privateDir is in the site's memory, so that no password and no decrypted variable is written to a disk.
const privateDir = "/run/rehearsal"

const (
	maxCopyDepth = 16
	maxCopySize  = 64 << 20
)

// inventoryCopy is the inventory as the site gets it.
type inventoryCopy struct {
	// files are by their path in the site, and sources are the paths for -i.
	files   map[string][]byte
	sources []string
	size    int
}

// copyInventory keeps the files of variables as they are, and writes a new list with only the given hosts.
// The settings are in a last source, whose host_vars win.
func copyInventory(
	inventory *ansible.Inventory, hosts []string, stated map[string][]jinja.Value, adaptation *containers.Adaptation,
) (*inventoryCopy, error) {
	c := &inventoryCopy{files: map[string][]byte{}}
	list, err := inventory.Subset(hosts)
	if err != nil {
		return nil, err
	}
	dirs := inventory.Directories()
	for i, dir := range dirs {
		target := c.addSource(strconv.Itoa(i), list)
		list = nil
		if err := c.addVariables(dir, target, hosts); err != nil {
			return nil, err
		}
		// Every host is in the first source now, so that is its inventory_dir.
		for _, name := range referredFiles(stated) {
			if err := c.add(filepath.Join(dir, name), path.Join(path.Dir(c.sources[0]), name), 0); err != nil {
				return nil, err
			}
		}
	}
	target := c.addSource("settings", list)
	for _, host := range hosts {
		c.files[path.Join(target, "host_vars", host+".yml")], err = adaptation.HostVars(host)
		if err != nil {
			return nil, err
		}
	}
	return c, nil
}

// addSource adds an inventory file, and returns its directory. That is deep enough for paths that begin with "..".
func (c *inventoryCopy) addSource(name string, content []byte) string {
	dir := path.Join(privateDir, "inventories", name, "inventory", name)
	if content == nil {
		content = []byte("all: {}\n")
	}
	source := path.Join(dir, "hosts.yml")
	c.files[source] = content
	c.sources = append(c.sources, source)
	return dir
}

func (c *inventoryCopy) addVariables(dir, target string, hosts []string) error {
	names := []string{"group_vars"}
	for _, host := range hosts {
		for _, extension := range []string{"", ".yml", ".yaml", ".json"} {
			names = append(names, "host_vars/"+host+extension)
		}
	}
	for _, name := range names {
		if err := c.add(filepath.Join(dir, name), path.Join(target, name), 0); err != nil {
			return err
		}
	}
	return nil
}

// add copies a file or a directory, if it exists. It follows links, as Ansible does.
func (c *inventoryCopy) add(source, target string, depth int) error {
	info, err := os.Stat(source)
	switch {
	case errors.Is(err, fs.ErrNotExist) || depth > maxCopyDepth:
		return nil
	case err != nil:
		return err
	case info.Mode().IsRegular():
		c.size += int(info.Size())
		if c.size > maxCopySize {
			return fmt.Errorf("with %s, the inventory's files are past a rehearsal's limit of 64 MiB", source)
		}
		c.files[target], err = fileio.ReadRegular(source, maxCopySize)
		return err
	case !info.IsDir():
		return nil
	}
	entries, err := os.ReadDir(source)
	for _, entry := range entries {
		if err == nil && !strings.HasPrefix(entry.Name(), ".") {
			err = c.add(filepath.Join(source, entry.Name()), path.Join(target, entry.Name()), depth+1)
		}
	}
	return err
}

// besideInventory matches a path below inventory_dir, in a text or in an expression.
var besideInventory = regexp.MustCompile(`inventory_dir\s*(?:\}\}|[+~]\s*\\?['"])/([\w./-]+)`)

// referredFiles returns what variables name beside the inventory, such as patches and certificates.
// The real cluster's credentials stay where they are.
func referredFiles(stated map[string][]jinja.Value) (names []string) {
	for _, values := range stated {
		for _, match := range besideInventory.FindAllStringSubmatch(jinja.Repr(values), -1) {
			name := path.Clean(match[1])
			top, _, _ := strings.Cut(name, "/")
			isAbove := strings.Trim(name, "./") == "" || strings.HasPrefix(name, "../../../")
			if !isAbove && !slices.Contains([]string{"credentials", "artifacts"}, top) {
				names = append(names, name)
			}
		}
	}
	return names
}
