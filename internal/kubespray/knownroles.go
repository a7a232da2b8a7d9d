package kubespray

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"slices"
)

// prefetchedRoles has the digest of each role download for which the lab's same-nodes has compared the nodes.
var prefetchedRoles = []string{
	"e3aa937ff2b31c273b86c33f59dd4aed1dc4553875c78ddbf9efa55a528d5434", // v2.29.0 to v2.31.0
}

// CanPrefetch reports whether a tree's role download is one whose work spraycan's prefetch is known to do.
func CanPrefetch(tree fs.FS) bool {
	digest, err := downloadRoleDigest(tree)
	return err == nil && slices.Contains(prefetchedRoles, digest)
}

// downloadRoleDigest leaves out the templates, as only kubespray's own tasks use them.
func downloadRoleDigest(tree fs.FS) (string, error) {
	hash := sha256.New()
	err := fs.WalkDir(tree, "roles/download", func(path string, entry fs.DirEntry, err error) error {
		if path == "roles/download/templates" {
			return fs.SkipDir
		}
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(tree, path)
		fmt.Fprintf(hash, "%s %x\n", path, sha256.Sum256(content))
		return err
	})
	return fmt.Sprintf("%x", hash.Sum(nil)), err
}

// HasCNIRole reports whether a tree has the role that unpacks the CNI plugins, on which its reset may depend.
func HasCNIRole(tree fs.FS) bool {
	_, err := fs.Stat(tree, "roles/network_plugin/cni")
	return err == nil
}
