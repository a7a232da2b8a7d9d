// Package workdir gathers what Ansible needs to deploy from an installed bundle: the overrides, the
// bundle's own kubespray, and the playbook that prepares nodes.
package workdir

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/inspect/check"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/overrides"
)

// Kit is the overrides for one cluster and bundle.
type Kit struct {
	*overrides.Result

	bundle *bundle.Manifest
	blobs  *store.Store
}

// Make works out the overrides, and leaves nothing on disk. It fails with [fault.Missing] if the
// bundle does not cover the inventories. The input describes the cluster, and gets the rest from the bundle.
func Make(s *site.Site, installed *site.Bundle, in overrides.Input) (*Kit, error) {
	k := &Kit{bundle: installed.Manifest, blobs: s.Store()}
	var err error
	in.RPMKeys, err = k.rpmKeys()
	if err != nil {
		return nil, err
	}
	if key, ok := installed.Paths[layout.AptKey]; ok {
		in.AptKey, err = s.Store().ReadAll(key)
		if err != nil {
			return nil, err
		}
	}
	k.Result, err = check.Overrides(k.bundle, k.blobs, in)
	if err != nil {
		return nil, err
	}
	if err := k.RefuseUnread(); err != nil {
		return nil, err
	}
	return k, nil
}

// rpmKeys returns, for each OS, the key of its index and those of its packages.
func (k *Kit) rpmKeys() (map[string]string, error) {
	keys := map[string]string{}
	for _, node := range k.bundle.Lock.Nodes {
		if vendors, ok := k.bundle.Paths[layout.RPMRepository(node.OS)+"/"+layout.VendorKeysFile]; ok {
			own, ownErr := k.blobs.ReadAll(k.bundle.Paths[layout.RPMKey])
			theirs, theirErr := k.blobs.ReadAll(vendors)
			if err := errors.Join(ownErr, theirErr); err != nil {
				return nil, err
			}
			keys[node.OS] = string(bytes.TrimSpace(own)) + "\n" + string(theirs)
		}
	}
	return keys, nil
}

// Files are the absolute paths of a kit on disk.
type Files struct {
	// Vars is for -e @Vars, with both playbooks.
	Vars string
	// Tree is kubespray's root, from which to run its playbooks.
	Tree string
	// Nodes is the playbook to run first. With -e spraycan_state=absent it undoes its work.
	Nodes string
}

// Write puts the kit into dir, and brings one that is there up to date.
func (k *Kit) Write(dir string) (Files, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Files{}, err
	}
	files := Files{
		Vars:  filepath.Join(dir, "overrides.yml"),
		Tree:  filepath.Join(dir, "kubespray"),
		Nodes: filepath.Join(dir, "nodes.yml"),
	}
	if err := errors.Join(checkOurs(files.Vars), checkOurs(files.Nodes), os.MkdirAll(dir, 0o755)); err != nil {
		return files, err
	}
	if err := k.writeTree(files.Tree); err != nil {
		return files, err
	}
	if err := errors.Join(writePlaybook(dir), k.completeHelm(dir), carryFromTrees(dir)); err != nil {
		return files, err
	}
	return files, fileio.WriteFileAtomic(files.Vars, k.Vars, 0o640)
}

// checkOurs refuses to replace a file that the user wrote.
func checkOurs(path string) error {
	if data, err := os.ReadFile(path); err == nil && !bytes.HasPrefix(data, []byte("# Made by spraycan")) {
		return fault.Usage.Errorf("%s is in the way, and spraycan did not make it; "+
			"move it, or name another directory", path)
	}
	return nil
}

func writePlaybook(dir string) error {
	playbook := overrides.Playbook()
	return fs.WalkDir(playbook, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			return os.MkdirAll(filepath.Join(dir, name), 0o755)
		}
		data, err := fs.ReadFile(playbook, name)
		if err != nil {
			return err
		}
		return fileio.WriteFileAtomic(filepath.Join(dir, name), data, 0o644)
	})
}
