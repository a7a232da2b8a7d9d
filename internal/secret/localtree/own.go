package localtree

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/secret/vault"
	"github.com/spraycan/spraycan/manifests"
)

// Own are the files and directories that belong to a spec, wherever they lie.
type Own struct {
	files []fs.FileInfo
	// passwords open the vaults. A file that holds one is known by that, under any name.
	passwords []string
}

// OwnFiles returns the spec, its lock, its cache, its inventories and the files with their vault passwords.
func OwnFiles(spec *manifests.Spec, cache string, keys *vault.Keyring) Own {
	own := Own{passwords: keys.KnownPasswords()}
	paths := []string{spec.File, spec.Path(manifests.LockFile), cache}
	for _, inventory := range spec.Inventories {
		inventory = spec.Path(inventory)
		paths = append(paths, inventory)
		if info, err := os.Stat(inventory); err == nil && !info.IsDir() {
			dir := filepath.Dir(inventory)
			paths = append(paths, filepath.Join(dir, "group_vars"), filepath.Join(dir, "host_vars"))
		}
	}
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			own.files = append(own.files, info)
		}
	}
	return own
}

func (o Own) has(entry fs.DirEntry) bool {
	info, err := entry.Info()
	return err == nil && slices.ContainsFunc(o.files, func(own fs.FileInfo) bool { return os.SameFile(info, own) })
}

func (o Own) isPassword(data []byte) bool {
	data = bytes.TrimSpace(data)
	return slices.ContainsFunc(o.passwords, func(password string) bool { return password == string(data) })
}

// Without returns a filter that accepts what keep does, but for the spec's own files.
func (o Own) Without(keep fileio.TarFilter) fileio.TarFilter {
	return func(files fs.FS, name string, entry fs.DirEntry) bool {
		return !o.has(entry) && keep(files, name, entry)
	}
}

// bundleMagic starts a bundle, which is a tar with this file first.
const bundleMagic = "bundle.json\x00"

var partNumber = regexp.MustCompile(`\.\d{3}$`)

// isOutput reports whether a file is a lock, a bundle or a part of one, of any spec.
func isOutput(files fs.FS, name string, entry fs.DirEntry) bool {
	if !entry.Type().IsRegular() {
		return false
	}
	firstPart := partNumber.ReplaceAllString(name, ".001")
	head, _ := readHead(files, firstPart, int64(len(bundleMagic))) // Packing reports it.
	return string(head) == bundleMagic || entry.Name() == manifests.LockFile
}
