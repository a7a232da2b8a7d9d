package workdir

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/cluster/endpoint"
	"github.com/spraycan/spraycan/internal/cluster/operators"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/process"
	"github.com/spraycan/spraycan/internal/secret/vault"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/ui"
	"github.com/spraycan/spraycan/overrides"
)

// ByHand asks for a kit with no environment, for a user who runs Ansible.
type ByHand struct {
	// Bundle names an installed bundle. Without it, the one installed last is used.
	Bundle      string
	Endpoints   endpoint.Flags
	Inventories []string
	Vault       *vault.Keyring
	// Dir gets the kit. Without one there are only the vars.
	Dir string
	// Untracked leaves the site without a note that the bundle is in use.
	Untracked bool
}

// Deliver prints the vars, or writes the kit and prints the commands that deploy from it. An
// endpoint's password may be read from in.
func (b ByHand) Deliver(s *site.Site, in io.Reader, out io.Writer, log *ui.Log) error {
	bundle, err := s.Find(b.Bundle)
	if err != nil {
		return err
	}
	choice, err := endpoint.Choice{}.With(b.Endpoints, in)
	if err != nil {
		return err
	}
	if b.Dir == "" && choice.HasLogin() {
		return fault.Usage.Errorf("the vars hold no password, so an endpoint's login needs a file beside them; " +
			"pass --dir")
	}
	if err := b.checkDir(s); err != nil {
		return err
	}
	logins, err := filepath.Abs(filepath.Join(b.Dir, ".logins"))
	if err != nil {
		return err
	}
	endpoints, err := choice.Resolve(s, logins)
	if err != nil {
		return err
	}
	k, err := Make(s, bundle, overrides.Input{Endpoints: endpoints, Inventories: b.Inventories, Vault: b.Vault})
	if err != nil {
		return err
	}
	if b.Dir == "" && len(k.Patched) > 0 {
		patched := strings.Join(slices.Sorted(maps.Keys(k.Patched)), ", ")
		return fault.Usage.Errorf("the vars alone do not work for this inventory, as kubespray's %s must be patched; "+
			"pass --dir, and run the kubespray that is put there", patched)
	}
	for _, warning := range k.Warnings {
		log.Warnf("%s", warning)
	}
	if err := b.track(s, bundle.ID()); err != nil {
		return err
	}
	if b.Dir == "" {
		_, err = out.Write(k.Vars)
		return err
	}
	return choice.SaveLogins(logins, func() error { return k.writeForUse(b.Dir, b.Vault, out) })
}

// checkDir keeps root from writing, and later running, a kit where an operator can change it.
func (b ByHand) checkDir(s *site.Site) error {
	if b.Dir == "" {
		return nil
	}
	group := operators.Of(s.EnvironmentsDir())
	if group.Outranked() {
		// In a directory like /tmp, only a name that is taken is safe.
		err := os.Mkdir(b.Dir, 0o755)
		if err != nil && !errors.Is(err, fs.ErrExist) && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := group.CheckTree(b.Dir); err != nil {
		return fmt.Errorf("%w\nname a directory that only you and root can write, or run this without sudo", err)
	}
	return nil
}

// track has the site keep the bundle, as no environment will say that a cluster uses it.
func (b ByHand) track(s *site.Site, id string) error {
	if b.Untracked || s.IsGivenOut(id) {
		return nil
	}
	if err := s.GiveOut(id); err != nil {
		return fmt.Errorf("the site cannot note that bundle %s is in use, so `prune` might free it: %w\n"+
			"run this as an operator or with sudo; or pass --untracked, and give prune --keep %[1]s", id, err)
	}
	return nil
}

// writeForUse puts the kit into dir, and prints the commands that deploy from it.
func (k *Kit) writeForUse(dir string, keys *vault.Keyring, out io.Writer) error {
	files, err := k.Write(dir)
	if err != nil {
		return err
	}
	// Kubespray's ansible.cfg keeps the facts in /tmp, where any user can plant some.
	facts := filepath.Join(filepath.Dir(files.Vars), "facts")
	if err := os.MkdirAll(facts, 0o770); err != nil {
		return err
	}
	command := "ANSIBLE_CACHE_PLUGIN_CONNECTION=" + process.Quote(facts) + " ansible-playbook"
	for _, inventory := range k.Inventories {
		path, err := filepath.Abs(inventory)
		if err != nil {
			return err
		}
		command += " -i " + process.Quote(path)
	}
	for _, word := range keys.Words() {
		command += " " + process.Quote(word)
	}
	command += " -e " + process.Quote("@"+files.Vars) + " --become"
	deploy, _ := kubespray.PlaybookOf("deploy") // The table has it.
	_, err = fmt.Fprintf(out, "# Deploy bundle %s:\ncd %s\n%s %s\n%[3]s %[5]s\n",
		k.bundle.ID(), process.Quote(files.Tree), command, process.Quote(files.Nodes), deploy.File)
	return err
}
