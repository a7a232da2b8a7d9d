package localtree

import "regexp"

// These names are left out whatever their files hold. Locks pin the trees that remain, so a change to
// either list changes digests. Teach [secret.FileKind] a new kind of file instead.
var (
	strayName = regexp.MustCompile(`(?s)^(credentials|admin\.conf|.*\.creds|.*\.tfstate(\..*)?|\.terraform|\.netrc|` +
		`__pycache__|.*\.retry|\.DS_Store|\._.*)$`)
	inventoryName = regexp.MustCompile(`^(inventory|inventories|group_vars|host_vars|credentials|` +
		`(inventory|hosts)\.(ini|ya?ml|toml)|.*\.tfstate(\..*)?|.*\.creds|\.?vault[._-]?pass.*|\.netrc)$`)
)

// IsStrayName reports whether a file or directory is named as what runs and tools leave in a kubespray tree.
func IsStrayName(name string) bool { return strayName.MatchString(name) }

// IsInventoryName reports whether a file or directory belongs to an inventory, or to a tool that makes one.
func IsInventoryName(name string) bool { return inventoryName.MatchString(name) }
