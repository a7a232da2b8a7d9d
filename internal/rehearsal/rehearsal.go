// Package rehearsal deploys a bundle in containers that have no way out, and tells what the deployment asked for
// and did not get. The site is a container too, and runs the bundle's own binary.
package rehearsal

import (
	"github.com/spraycan/spraycan/internal/secret/vault"
	"github.com/spraycan/spraycan/internal/ui"
)

// UntilDownloads stops a rehearsal once the runtime, packages, files and images are in place.
const UntilDownloads = "downloads"

// Options describe a rehearsal.
type Options struct {
	// Bundles are files: a full bundle, and then any deltas. The last is rehearsed.
	Bundles []string
	// Pub is the file of the key that signed them.
	Pub         string
	Inventories []string
	// Hosts are patterns of hosts to boot. Without them, one of each kind is booted.
	Hosts []string
	// Images are what roots are made from, each as [OS=]IMAGE.
	Images []string
	Until  string
	// Keep holds the machines after the verdict, until the context ends.
	Keep        bool
	AnsibleArgs []string
	// CacheDir keeps the roots, and has the machines' files while they run.
	CacheDir string
	Vault    *vault.Keyring
	Log      *ui.Log
	// Report is given the verdict.
	Report func(*Verdict) error
}
