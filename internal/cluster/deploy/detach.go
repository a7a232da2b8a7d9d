package deploy

import (
	"slices"
	"strings"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/secret/vault"
	"github.com/spraycan/spraycan/internal/site"
)

// loginOptions say how Ansible reaches the real hosts, and becomes root there.
const loginOptions = `-u --user --private-key --key-file -k --ask-pass -K --ask-become-pass -c --connection
	--become-method --become-user --become-pass-file --become-password-file --conn-pass-file
	--connection-password-file --ssh-common-args --ssh-extra-args --scp-extra-args --sftp-extra-args`

// Detached are the words after "--", made fit for a run on another machine and against other hosts.
type Detached struct {
	// Inventories are those of -i, and ExtraVars is the YAML of all -e, which may be decrypted.
	Inventories []string
	ExtraVars   string
	// Manifest is the bundle's, as if its spec had those variables too.
	Manifest *bundle.Manifest
	// Words are the options that name no file and no login.
	Words []string
	// PicksTasks is set if they leave tasks out.
	PicksTasks bool
}

// Detach reads the words after "--". The vault's passwords among them join the keyring.
func Detach(words []string, manifest *bundle.Manifest, keys *vault.Keyring) (*Detached, error) {
	args, err := parseArguments(words)
	if err != nil {
		return nil, err
	}
	passwords, args := args.splitVault()
	if err := keys.Take(passwords); err != nil {
		return nil, err
	}
	if args.onlyList() || args.has("-l", "--limit", "-C", "--check", "--step", "-M", "--module-path") {
		return nil, fault.Usage.Errorf("a rehearsal takes no --limit, --check, --step, --module-path or option " +
			"that only lists; choose its hosts with --hosts")
	}
	inventoryOptions := []string{"-i", "--inventory", "--inventory-file"}
	extraOptions := []string{"-e", "--extra-vars"}
	extra, err := readExtraVars(args.values(extraOptions...), keys)
	if err != nil {
		return nil, err
	}
	withExtra, err := extra.addTo(&site.Bundle{Manifest: manifest})
	if err != nil {
		return nil, err
	}
	detached := &Detached{Inventories: args.values(inventoryOptions...), Manifest: withExtra.Manifest}
	detached.PicksTasks = slices.ContainsFunc(args, option.picksTasks)
	dropped := slices.Concat(strings.Fields(loginOptions), inventoryOptions, extraOptions)
	detached.Words = slices.DeleteFunc(args, func(o option) bool { return slices.Contains(dropped, o.name) }).words()
	if len(extra.mappings) > 0 {
		detached.ExtraVars, err = extra.merged()
	}
	return detached, err
}
