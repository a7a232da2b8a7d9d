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
	"github.com/spraycan/spraycan/internal/process"
	"github.com/spraycan/spraycan/internal/secret/vault"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/ui"
)

// ByHand asks for a kit with no environment.
type ByHand struct {
	Site        *site.Site
	Bundle      *site.Bundle
	Endpoints   endpoint.Choice
	Inventories []string
	Vault       *vault.Keyring
	// Dir gets the kit. Without one there are only the vars.
	Dir string
	// Untracked leaves the site without a note that the bundle is in use.
	Untracked bool
}

// Deliver tells out the vars, or the commands that deploy from the directory.
func (b ByHand) Deliver(out io.Writer, log *ui.Log) error {
	if b.Dir == "" && b.Endpoints.HasLogin() {
		return fault.Usage.Errorf("the vars hold no password, so an endpoint's login needs a file beside them; pass --dir")
	}
	if err := b.checkDir(); err != nil {
		return err
	}
	logins, err := filepath.Abs(filepath.Join(b.Dir, ".logins"))
	if err != nil {
		return err
	}
	endpoints, err := b.Endpoints.Resolve(b.Site, logins)
	if err != nil {
		return err
	}
	k, err := Make(b.Site, b.Bundle, endpoints, b.Inventories, b.Vault)
	if err != nil {
		return err
	}
	if b.Dir == "" && len(k.Patched) > 0 {
		patched := slices.Sorted(maps.Keys(k.Patched))
		return fault.Usage.Errorf("the vars alone do not work for this inventory, as kubespray's %s must be patched; "+
			"pass --dir, and run the kubespray that is put there", strings.Join(patched, ", "))
	}
	for _, warning := range k.Warnings {
		log.Warnf("%s", warning)
	}
	if err := b.track(); err != nil {
		return err
	}
	if b.Dir == "" {
		_, err = out.Write(k.Vars)
		return err
	}
	return b.Endpoints.Keep(logins, func() error { return k.writeForUse(b.Dir, b.Vault, out) })
}

// checkDir keeps root from writing, and later running, a kit where an operator can change it.
func (b ByHand) checkDir() error {
	if b.Dir == "" {
		return nil
	}
	group := operators.Of(b.Site.EnvironmentsDir())
	if group.Outranked() {
		// In a directory like /tmp, only a name that is taken is safe.
		if err := os.Mkdir(b.Dir, 0o755); err != nil && !errors.Is(err, fs.ErrExist) && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := group.CheckTree(b.Dir); err != nil {
		return fmt.Errorf("%w\nname a directory that only you and root can write, or run this without sudo", err)
	}
	return nil
}

// track has the site keep the bundle, as no environment will say that a cluster uses it.
func (b ByHand) track() error {
	if b.Untracked || b.Site.IsGivenOut(b.Bundle.ID()) {
		return nil
	}
	if err := b.Site.GiveOut(b.Bundle.ID()); err != nil {
		return fmt.Errorf("the site cannot note that bundle %s is in use, so `prune` might free it: %w\n"+
			"run this as an operator or with sudo; or pass --untracked, and give prune --keep %[1]s", b.Bundle.ID(), err)
	}
	return nil
}

// writeForUse puts the kit into dir, and tells out the commands that deploy from it.
func (k *Kit) writeForUse(dir string, keys *vault.Keyring, out io.Writer) error {
	files, err := k.Write(dir)
	if err != nil {
		return err
	}
	command := "ansible-playbook"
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
	_, err = fmt.Fprintf(out, "# Deploy bundle %s:\ncd %s\n%s %s\n%[3]s cluster.yml\n", k.bundle.ID(), process.Quote(files.Tree), command, process.Quote(files.Nodes))
	return err
}
