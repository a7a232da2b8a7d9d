package environment

import (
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

	"github.com/spraycan/spraycan/internal/cluster/endpoint"
	"github.com/spraycan/spraycan/internal/cluster/operators"
	"github.com/spraycan/spraycan/internal/cluster/workdir"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/text"
)

// maxCopied is the size of the largest file that a takeover copies.
const maxCopied = 256 << 20

var (
	// setAsideName matches the directory that an environment had before root took it over.
	setAsideName = regexp.MustCompile(`^\..+\.old-\d+$`)
	// plainCredential matches a key that means nothing to Jinja, YAML or a shell.
	plainCredential = regexp.MustCompile(`^[\w+/=.,:-]*( salt=[\w./]+)?\n?$`)
)

// Sources are what root names again when it takes an environment over.
type Sources struct {
	// Inventories and Terraform are absolute paths.
	Inventories []string
	Terraform   string
	// Endpoints are what Flags name.
	Endpoints endpoint.Choice
	Flags     endpoint.Flags
}

// LockForRoot is [Environment.Lock] that makes an environment of the operators root's alone.
func (e *Environment) LockForRoot(sources Sources) error {
	if e.isRoots() {
		return fault.Usage.Errorf("environment %s is root's alone already; leave out --owner", e.Name)
	}
	if err := e.acquire(); err != nil {
		return err
	}
	err := e.takeOver(&sources)
	if err != nil {
		e.Unlock()
	}
	return err
}

// TakeNotice returns, once, what the user has to be told of a takeover.
func (e *Environment) TakeNotice() string {
	notice := e.notice
	e.notice = ""
	return notice
}

// takeOver puts a new directory in the environment's place, as an operator may hold the old files
// open. It copies only data that cannot run anything. Without named sources, it goes on only if
// nothing that the cluster depends on has to be left behind.
func (e *Environment) takeOver(named *Sources) error {
	if err := e.load(); err != nil {
		return err
	}
	e.Admin = operators.SudoUser()
	for i, run := range e.Runs {
		if !logName.MatchString(run.Log) { // It could lead root to any file.
			e.Runs[i].Log = ""
		}
	}
	sources, err := e.trustedSources(named)
	if err != nil {
		return err
	}
	dir := e.Path()
	if e.ownedByRoot() { // Root may have moved it to another disk, and left a link.
		if dir, err = filepath.EvalSymlinks(dir); err != nil {
			return err
		}
	}
	staged, err := os.MkdirTemp(filepath.Dir(dir), "."+e.Name+".old-")
	if err != nil {
		return err
	}
	if err := operators.Of(e.site.EnvironmentsDir()).CheckFile(staged); err != nil {
		return errors.Join(err, os.Remove(staged))
	}
	left, err := e.stage(staged, sources, named != nil)
	if err == nil {
		err = e.switchTo(staged, dir)
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(staged))
	}
	e.notice = fmt.Sprintf("environment %s is now root's alone, with the inventory %s; operators can still read it\n"+
		"to hand it back to them: spraycan env update %[1]s --owner USER", e.Name, strings.Join(e.Inventories(), ", "))
	if len(left) == 0 {
		return os.RemoveAll(staged)
	}
	e.notice += fmt.Sprintf("\nan operator could have changed these, so they stay behind in %s:\n  %s",
		staged, strings.Join(printable(left), "\n  "))
	return nil
}

// trustedSources returns the named sources, with the inventories that root itself has linked.
func (e *Environment) trustedSources(named *Sources) (Sources, error) {
	var sources Sources
	if named != nil {
		sources = *named
	}
	linked, byRoot := e.linkedByRoot()
	if len(sources.Inventories) == 0 && byRoot {
		sources.Inventories = linked
	}
	complete := (byRoot || len(sources.Inventories) > 0) && (e.Terraform == "" || sources.Terraform != "")
	for _, server := range e.servers(sources.Flags) {
		complete = complete && len(server.given) > 0
	}
	if !complete {
		return sources, fault.Usage.Errorf(
			"operators could write environment %s, so root does not rely on what it names\n"+
				"see `spraycan env show %[1]s`, check that and any Terraform state, and name it all again: sudo %s\n"+
				"or run this as an operator, without sudo", e.Name, e.takeOverCommand())
	}
	paths := slices.Clone(sources.Inventories)
	if sources.Terraform != "" {
		paths = append(paths, sources.Terraform)
	}
	return sources, e.CheckSources(paths...)
}

// linkedByRoot returns the inventories, and whether root made every link. Nobody can change a link.
func (e *Environment) linkedByRoot() (paths []string, byRoot bool) {
	for i := 0; ; i++ {
		// An operator may swap the links at any time, so owner and target are read from one open link.
		target, owner, err := readLink(e.link(i))
		if errors.Is(err, fs.ErrNotExist) {
			return paths, len(paths) > 0 || e.Terraform != ""
		}
		if err != nil || owner != 0 || !filepath.IsAbs(target) {
			return nil, false
		}
		paths = append(paths, target)
	}
}

// server is an endpoint that the environment has: its flag, and the values given for that.
type server struct {
	flag  string
	given []string
}

func (e *Environment) servers(flags endpoint.Flags) (servers []server) {
	for _, s := range []struct {
		server
		present bool
	}{
		{server{"--registry", flags.Registry}, e.Endpoints.Registry != nil},
		{server{"--files", flags.Files}, e.Endpoints.Files != nil},
		{server{"--packages", flags.Packages}, e.Endpoints.Packages != nil},
		{server{"--mirror", flags.Mirrors}, len(e.Endpoints.Mirrors) > 0},
	} {
		if s.present {
			servers = append(servers, s.server)
		}
	}
	return servers
}

// takeOverCommand has a word in the place of each value, as an operator may have chosen the present ones.
func (e *Environment) takeOverCommand() string {
	command := "spraycan env update " + e.Name + " --owner root"
	if _, byRoot := e.linkedByRoot(); !byRoot {
		command += " -i INVENTORY"
	}
	if e.Terraform != "" {
		command += " --terraform DIR"
	}
	for _, server := range e.servers(endpoint.Flags{}) {
		command += " " + server.flag + " ENDPOINT"
	}
	return command
}

// stage fills the new directory, and returns the user's files that it has not copied.
func (e *Environment) stage(staged string, sources Sources, asked bool) (left []string, err error) {
	old, err := e.openDir()
	if err != nil {
		return nil, err
	}
	defer old.Close()
	users, err := e.usersFiles(old)
	if err != nil {
		return nil, err
	}
	logs, _ := fs.Glob(old.FS(), "logs/*.log") // The pattern is valid.
	for _, name := range slices.Compact(slices.Sorted(slices.Values(append(users, logs...)))) {
		data, ok := e.harmless(old, name, asked)
		if !ok && !asked && (workdir.IsCredential(name) || name == "credentials") {
			return nil, fault.Usage.Errorf("%s is not a plain key, and an operator could have put it there\n"+
				"check it, and remove it or put the key itself in its place", text.Printable(e.Path(name)))
		}
		if !ok {
			left = append(left, name)
			continue
		}
		if err := writeBelow(staged, name, data); err != nil {
			return nil, err
		}
	}
	return left, e.stageSources(staged, sources)
}

func (e *Environment) stageSources(staged string, sources Sources) error {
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
	return e.Endpoints.Keep(filepath.Join(staged, loginsDir), func() error { return e.saveIn(staged) })
}

// harmless returns a file's content if root can use that without running anything for an operator.
func (e *Environment) harmless(old *os.Root, name string, asked bool) ([]byte, bool) {
	isState := asked && strings.HasPrefix(name, terraformState)
	isLog := path.Dir(name) == "logs" && logName.MatchString(path.Base(name))
	// A directory of that name would be read as an inventory.
	isKey := workdir.IsCredential(name) && !strings.HasPrefix(name, inventoryName)
	if !isState && !isLog && !isKey && name != kubeconfigFile {
		return nil, false
	}
	data, err := e.readShared(old, name)
	switch {
	case err != nil:
		return nil, false
	case name == kubeconfigFile:
		return plainKubeconfig(data)
	case isKey:
		return data, plainCredential.Match(data)
	}
	return data, true
}

// readShared refuses a hard link to a file that operators cannot read.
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

// switchTo gives staged and dir each other's names, and moves the lock to the new directory.
func (e *Environment) switchTo(staged, dir string) error {
	lock, err := os.Open(staged)
	if err != nil {
		return err
	}
	err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX)
	if err == nil {
		err = exchange(staged, dir)
	}
	if err != nil {
		lock.Close()
		return err
	}
	fileio.Unlock(e.lock)
	e.lock = lock
	e.share(e.Path())
	return nil
}

// exchangeInSteps is for a file system that cannot exchange two names at once.
func exchangeInSteps(a, b string) error {
	between := a + "0"
	if err := os.Rename(b, between); err != nil {
		return err
	}
	if err := os.Rename(a, b); err != nil {
		return errors.Join(err, os.Rename(between, b))
	}
	_ = os.Rename(between, a) // The old directory is safe under either name.
	return nil
}
