package main

import (
	"cmp"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/spraycan/spraycan/internal/secret/vault"
)

// vaultAliases are Ansible's other spellings of the flags.
var vaultAliases = map[string]string{"vault-pass-file": "vault-password-file", "ask-vault-password": "ask-vault-pass"}

// addVaultFlags gives the flags to each reader of an inventory at or below a command.
func (a *app) addVaultFlags(command *cobra.Command) {
	for _, child := range command.Commands() {
		a.addVaultFlags(child)
	}
	if !readsInventory.of(command) {
		return
	}
	var options vault.Options
	flags := command.Flags()
	flags.StringArrayVar(&options.PasswordFiles, "vault-password-file", nil,
		"a `file` or script with the password of Ansible Vault (repeatable; also $ANSIBLE_VAULT_PASSWORD_FILE)")
	flags.StringArrayVar(&options.IDs, "vault-id", nil,
		"a password as `[ID@]SOURCE`: a file, a script or prompt (repeatable; also $ANSIBLE_VAULT_IDENTITY_LIST)")
	flags.BoolVarP(&options.Ask, "ask-vault-pass", "J", false,
		"ask for the vault password (also $ANSIBLE_ASK_VAULT_PASS)")
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(cmp.Or(vaultAliases[name], name))
	})

	run := command.RunE
	command.RunE = func(command *cobra.Command, args []string) error {
		a.vault.Add(vault.FromEnvironment())
		if err := a.vault.Take(options); err != nil {
			return err
		}
		return run(command, args)
	}
}
