// Package vault reads what ansible-vault has encrypted.
package vault

// Keyring holds the vault passwords of one command. A nil *Keyring has none.
type Keyring struct{}
