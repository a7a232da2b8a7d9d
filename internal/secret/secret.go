// Package secret is the one place that decides what a secret is.
//
// [InFile], [InYAML] and [InValue] find secrets by their content, by the structure around them and
// by their names. [FileKind] knows the files that are nothing but a secret. [Redact] and
// [RedactQuery] make text fit for a log or a page. No result ever holds the secret itself.
package secret

// Kind says what a secret is, in words for a message.
type Kind string

// The kinds of secret.
const (
	// SigningKey is a key from `spraycan keygen`, with or without a passphrase.
	SigningKey     Kind = "a private key that signs bundles"
	PrivateKey     Kind = "a private key"
	Credential     Kind = "a credential"
	URLLogin       Kind = "a URL with credentials"
	Kubeconfig     Kind = "a kubeconfig with credentials"
	TerraformState Kind = "Terraform state"
	VaultPassword  Kind = "a vault password file"
	LoginFile      Kind = "a file of logins"
	Inventory      Kind = "an inventory"
)

// Finding says where a secret is.
type Finding struct {
	Kind Kind
	// Key is the path to a value in YAML, or the name of a setting in text. It is empty for a whole
	// file, and stays the same when lines are added.
	Key string
	// Line counts from 1. It is 0 for a whole file.
	Line int
}
