package deploy

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/text"
)

const (
	// nodesPlaybook is the kit's playbook with the node role alone.
	nodesPlaybook = "nodes.yml"
	// treePrefix begins a name that can only be kubespray's.
	treePrefix = "kubespray/"
)

var (
	// usersPath matches a name that can only be the user's.
	usersPath = regexp.MustCompile(`^\.{0,2}/`)
	// inCollection matches NAMESPACE.COLLECTION.PLAYBOOK.
	inCollection = regexp.MustCompile(`^\w+(\.\w+){2,}$`)
	yamlEnding   = regexp.MustCompile(`\.ya?ml$`)
)

// PlaybookNamed returns the playbook for [Options.Named]. One that has a command of its own runs as that command.
func PlaybookNamed(name string) kubespray.Playbook {
	if usersPath.MatchString(name) {
		return kubespray.PlaybookAt("")
	}
	return kubespray.PlaybookAt(filepath.Clean(strings.TrimPrefix(name, treePrefix)))
}

// findPlaybook sets the run's own play. It needs kubespray's tree.
func (r *run) findPlaybook() (err error) {
	inTree := filepath.Join(r.tree(), r.Playbook.File)
	r.main = play{
		purpose:  "running kubespray's " + text.Printable(r.Playbook.File),
		playbook: inTree,
		// With a --limit the playbook would derive no groups for the hosts that it delegates to.
		users:    r.Playbook.Members == kubespray.RemovesHost,
		onNodes:  true,
		ownRoles: r.ownRoles(),
	}
	switch {
	case r.Named == nodesPlaybook:
		r.main = r.nodesPlay()
		return r.checkUnambiguous("spraycan's; to run that, change to another directory")
	case isFile(inTree) && filepath.IsLocal(r.Playbook.File):
		return r.checkUnambiguous("kubespray's, which is " + treePrefix + r.Playbook.File)
	case r.Named == "":
		return fault.Missing.Errorf("the kubespray of bundle %s has no %s; build it from a whole tree",
			r.bundle.ID(), r.Playbook.File)
	}
	r.main, err = r.usersPlay()
	return err
}

// checkUnambiguous fails if the current directory has another playbook under the name of the run's.
func (r *run) checkUnambiguous(other string) error {
	own, err := os.ReadFile(r.Named)
	if err != nil || strings.HasPrefix(r.Named, treePrefix) {
		return nil //nolint:nilerr // Then the user has none.
	}
	chosen, err := os.ReadFile(r.main.playbook)
	if err != nil || bytes.Equal(own, chosen) {
		return err
	}
	return fault.Usage.Errorf("%s could be yours, which is ./%[1]s, or %s", text.Printable(r.Named), other)
}

func (r *run) usersPlay() (play, error) {
	p := play{purpose: "running " + text.Printable(r.Named), playbook: r.Named, users: true}
	p.env = r.spraycanVariables()
	if os.Getenv("ANSIBLE_GATHERING") == "" { // The cache never expires, and the playbook expects the present facts.
		p.env = append(p.env, "ANSIBLE_GATHERING=implicit")
	}
	if !isFile(r.Named) && inCollection.MatchString(r.Named) && !yamlEnding.MatchString(r.Named) {
		return p, nil
	}
	if !isFile(r.Named) {
		known, _ := fs.Glob(os.DirFS(r.tree()), "*.yml") // The pattern is valid.
		more, _ := fs.Glob(os.DirFS(r.tree()), "*playbooks/*.yml")
		hint := text.DidYouMean(r.Named, append(append(known, more...), nodesPlaybook))
		return p, fault.Usage.Errorf("%q is neither a file nor a playbook of bundle %s's kubespray%s",
			r.Named, r.bundle.ID(), hint)
	}
	path, err := filepath.Abs(r.Named)
	if err != nil {
		return p, err
	}
	p.playbook = path
	// Ansible takes roles, plugins and variables from beside a playbook.
	return p, r.env.CheckSources(filepath.Dir(path))
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// mayFetch reports whether the run's playbook may download what the inventory asks for.
func (r *run) mayFetch() bool {
	isUnknown := r.Playbook.Command == kubespray.RunCommand && r.Named != nodesPlaybook
	return isUnknown || r.Playbook.Installs()
}

// subject is what the history notes beside the command.
func (r *run) subject() string {
	if r.Playbook.Command == kubespray.RunCommand {
		return r.Named
	}
	return r.Node
}
