// Package signing has the OpenPGP key that signs a bundle's package indexes, and the passphrase that
// protects a signing key.
package signing
