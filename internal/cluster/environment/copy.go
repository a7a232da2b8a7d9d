package environment

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/spraycan/spraycan/internal/cluster/operators"
	"github.com/spraycan/spraycan/internal/cluster/workdir"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/sorted"
	"github.com/spraycan/spraycan/internal/text"
)

// Root runs nothing from a directory that operators could write. It makes a new directory with the
// data that can run nothing: for one command, or to take the environment over.

// maxCopied is the size of the largest file that root copies.
const maxCopied = 256 << 20

// plainCredential matches a key that runs nothing in Jinja, YAML or a shell.
var plainCredential = regexp.MustCompile(`^[\w+/=.,:@!%^~*?#-]*( salt=[\w./]+)?\n?$`)

// safeCopy is a directory that only root has written.
type safeCopy struct {
	dir string
	// left are the user's files that are not in it.
	left []string
	// sums are the hashes of the files that were copied.
	sums map[[sha256.Size]byte]bool
}

// copyOptions say what a copy has besides the keys and the kubeconfig.
type copyOptions struct {
	// named are the sources that root has named again. With them, root also trusts Terraform's state.
	named *Sources
	logs  bool
}

// useCopy makes a private copy stand in for the environment.
func (e *Environment) useCopy() error {
	made, err := e.makeSafeCopy(e.site.EnvironmentsDir(), copyOptions{})
	if err != nil {
		return err
	}
	e.standIn = made
	return nil
}

// IsCopy reports whether a private copy stands in for the environment.
func (e *Environment) IsCopy() bool { return e.standIn != nil }

// RemoveCopy deletes root's private copy, if there is one. A copy in which a command has written
// files of the user's stays, and the error names them.
func (e *Environment) RemoveCopy() error {
	if !e.IsCopy() {
		return nil
	}
	files, err := e.UsersFiles()
	if err != nil {
		return err
	}
	written := slices.DeleteFunc(files, func(path string) bool {
		data, err := os.ReadFile(path)
		return err == nil && e.standIn.sums[sha256.Sum256(data)]
	})
	if len(written) > 0 {
		return fmt.Errorf("operators can write environment %s, so root used a copy of it; "+
			"the copy is kept, as the command wrote these files:\n  %s",
			e.Name, strings.Join(printable(written), "\n  "))
	}
	return os.RemoveAll(e.standIn.dir)
}

// makeSafeCopy copies the environment into a new directory below parent. It fails if anything that
// the cluster depends on would be left behind.
func (e *Environment) makeSafeCopy(parent string, options copyOptions) (*safeCopy, error) {
	if err := e.load(); err != nil {
		return nil, err
	}
	e.Admin = operators.SudoUser()
	for i, run := range e.Runs {
		if !logName.MatchString(run.Log) { // It could lead root to any file.
			e.Runs[i].Log = ""
		}
	}
	sources, err := e.trustedSources(options.named)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(parent, "."+e.Name+".old-")
	if err != nil {
		return nil, err
	}
	if err := operators.Of(e.site.EnvironmentsDir()).CheckFile(dir); err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	made := &safeCopy{dir: dir, sums: map[[sha256.Size]byte]bool{}}
	err = e.copyFiles(made, sources, options)
	if err == nil {
		err = e.writeSources(dir, sources)
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return made, nil
}

// copyFiles copies the files that are safe for root, and notes the user's other files.
func (e *Environment) copyFiles(to *safeCopy, sources Sources, options copyOptions) error {
	old, err := e.openDir()
	if err != nil {
		return err
	}
	defer old.Close()
	names, err := e.usersFiles(old)
	if err != nil {
		return err
	}
	if options.logs {
		logs, _ := fs.Glob(old.FS(), "logs/*.log") // The pattern is valid.
		names = append(names, logs...)
	}
	for _, name := range sorted.Set(names) {
		data, ok := e.safeContent(old, name, sources, options)
		if !ok {
			if err := e.checkNotNeeded(name); err != nil {
				return err
			}
			to.left = append(to.left, name)
			continue
		}
		if err := writeBelow(to.dir, name, data); err != nil {
			return err
		}
		to.sums[sha256.Sum256(data)] = true
	}
	return nil
}

// checkNotNeeded fails for a key, the kubeconfig or values. Without a key kubespray would make a new one,
// and without the kubeconfig nothing would ask the cluster for its version.
func (e *Environment) checkNotNeeded(name string) error {
	var problem string
	switch {
	case workdir.IsCredential(name) || name == "credentials":
		problem = "is not a plain key: it is a link, or has characters that Ansible or a shell could run"
	case name == kubeconfigFile || name == path.Dir(kubeconfigFile):
		problem = "is not a plain kubeconfig: it is a link, or may name a program or another file"
	case isValues(name) || name == valuesDir:
		problem = "is not a plain file of values: it is a link"
	default:
		return nil
	}
	return fault.Usage.Errorf("%s %s\nan operator could have changed it, so check it, and move it out of the "+
		"environment; if it is right, run `sudo spraycan env update %s`, and then copy it back with sudo",
		text.Printable(e.Path(name)), problem, e.Name)
}

// safeContent returns a file's content if root can use that without running anything for an operator.
func (e *Environment) safeContent(old *os.Root, name string, sources Sources, options copyOptions) ([]byte, bool) {
	isState := options.named != nil && strings.HasPrefix(name, terraformState)
	// A directory of that name would be read as an inventory.
	isKey := workdir.IsCredential(name) && !strings.HasPrefix(name, inventoryName)
	if !isState && !isLog(name) && !isKey && !isValues(name) && name != kubeconfigFile {
		return nil, false
	}
	data, err := e.readShared(old, name)
	switch {
	case err != nil:
		return nil, false
	case len(data) == 0 || e.isBesideInventory(sources.Inventories, name, data):
		return data, true
	case name == kubeconfigFile:
		return plainKubeconfig(data)
	case isKey:
		return data, plainCredential.Match(data)
	}
	return data, true
}

// isBesideInventory reports whether a key or kubeconfig is the same as the one that it was adopted from.
func (e *Environment) isBesideInventory(inventories []string, name string, data []byte) bool {
	if name != kubeconfigFile && path.Dir(name) != "credentials" {
		return false
	}
	return slices.ContainsFunc(inventories, func(inventory string) bool {
		original, err := e.readBeside(inventoryDir(inventory), name)
		return err == nil && bytes.Equal(original, data)
	})
}

// writeSources gives a new directory its links, its logins and its state.
func (e *Environment) writeSources(staged string, sources Sources) error {
	for i, inventory := range sources.Inventories {
		if err := os.Symlink(inventory, filepath.Join(staged, filepath.Base(e.link(i)))); err != nil {
			return err
		}
	}
	if e.Terraform != "" { // The file says that machines exist, until it is made again from the outputs.
		if err := writeBelow(staged, terraformHosts, []byte("all: {}\n")); err != nil {
			return err
		}
	}
	e.Terraform = sources.Terraform
	e.Endpoints = sources.Endpoints
	e.Ansible = sources.Ansible
	return e.Endpoints.SaveLogins(filepath.Join(staged, loginsDir), func() error { return e.saveIn(staged) })
}

// readShared reads a file of the old directory. It refuses a hard link to one that operators cannot read.
func (e *Environment) readShared(old *os.Root, name string) ([]byte, error) {
	file, err := workdir.OpenRegular(old, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	stat := info.Sys().(*syscall.Stat_t)
	shared := int(stat.Gid) == e.Operators().ID() && info.Mode()&0o040 != 0
	if stat.Nlink > 1 && !shared {
		return nil, fs.ErrPermission
	}
	return text.ReadAll(file, maxCopied)
}

func writeBelow(dir, name string, data []byte) error {
	if err := os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o700); err != nil {
		return err
	}
	return fileio.WriteFileAtomic(filepath.Join(dir, name), data, 0o600)
}
