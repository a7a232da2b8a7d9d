package environment

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spraycan/spraycan/internal/cluster/endpoint"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
)

// setAsideName matches the directory that an environment had before root took it over, and root's copy of one.
var setAsideName = regexp.MustCompile(`^\..+\.old-\d+$`)

// linkSlack is how long after its creation a link's inode may change, and the link still count as unmoved.
const linkSlack = time.Second

// Sources are what root names again when it takes an environment over.
type Sources struct {
	// Inventories and Terraform are absolute paths.
	Inventories []string
	Terraform   string
	// Endpoints are what Flags name.
	Endpoints endpoint.Choice
	Flags     endpoint.Flags
	// Ansible may be empty on purpose, which NamesArgs and NamesConfig tell.
	Ansible                Ansible
	NamesArgs, NamesConfig bool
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

// takeOver puts a safe copy in the environment's place, as an operator may hold the old files open.
func (e *Environment) takeOver(named *Sources) (err error) {
	dir := e.Path()
	if e.ownedByRoot() { // Root may have moved it to another disk, and left a link.
		dir, err = filepath.EvalSymlinks(dir)
		if err != nil {
			return err
		}
	}
	made, err := e.makeSafeCopy(filepath.Dir(dir), copyOptions{named: named, logs: true})
	if err != nil {
		return err
	}
	if err := e.switchTo(made.dir, dir); err != nil {
		return errors.Join(err, os.RemoveAll(made.dir))
	}
	oldDir := made.dir // The two have exchanged their names.
	e.notice = fmt.Sprintf("environment %s is now root's alone, with the inventory %s; operators can still read it\n"+
		"to hand it back to them: spraycan env update %[1]s --owner USER", e.Name, strings.Join(e.Inventories(), ", "))
	if len(made.left) == 0 {
		return os.RemoveAll(oldDir)
	}
	e.notice += fmt.Sprintf("\nan operator could have changed these, so they stay behind in %s:\n  %s",
		oldDir, strings.Join(printable(made.left), "\n  "))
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
	complete = complete && (len(e.Ansible.Args) == 0 || sources.NamesArgs)
	complete = complete && (e.Ansible.Config == "" || sources.NamesConfig)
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

// linkedByRoot returns the inventories, and whether root made every link where it now is. Nobody can
// change a link's target, but an operator can move one in from another environment.
func (e *Environment) linkedByRoot() (paths []string, byRoot bool) {
	for i := 0; ; i++ {
		link, err := readLink(e.link(i))
		if errors.Is(err, fs.ErrNotExist) {
			return paths, len(paths) > 0 || e.Terraform != ""
		}
		if err != nil || link.owner != 0 || !filepath.IsAbs(link.target) {
			return nil, false
		}
		if link.changed.Sub(link.created) > linkSlack {
			return nil, false
		}
		paths = append(paths, link.target)
	}
}

// symlink is what one open link says of itself. An operator may swap links between two looks at a name.
type symlink struct {
	target string
	owner  int
	// changed is the inode's time of change, which a rename sets.
	created, changed time.Time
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

// takeOverCommand returns the command that makes the environment root's. It shows none of the
// present values, as an operator may have chosen them.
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
	if e.Ansible.Config != "" {
		command += " --ansible-config FILE"
	}
	if len(e.Ansible.Args) > 0 {
		command += " -- ANSIBLE ARGS"
	}
	return command
}

// switchTo gives staged and dir each other's names, and moves the lock to the new directory.
func (e *Environment) switchTo(staged, dir string) error {
	lock, err := os.Open(staged)
	if err != nil {
		return err
	}
	err = fileio.Lock(lock, fileio.Exclusive)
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
