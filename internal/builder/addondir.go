package builder

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/spraycan/spraycan/addons"
	"github.com/spraycan/spraycan/internal/archive"
	"github.com/spraycan/spraycan/internal/discover"
	"github.com/spraycan/spraycan/internal/text"
)

var (
	errPrivateKey = errors.New("a private key, which must not reach a bundle; keep it in a Secret that you make inside the gap")

	pemKey     = regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(\s|\\[rn])*[\w+/-]{9}`)
	encodedPEM = regexp.MustCompile(`LS0tLS1CRUdJTi[\w+/]{34}`) // as in a Secret or a kubeconfig

	inventoryName = regexp.MustCompile(`^(inventory|inventories|group_vars|host_vars|credentials|(inventory|hosts)\.(ini|ya?ml|toml)|.*\.tfstate(\..*)?)$`)
	inventoryText = regexp.MustCompile(`(?m)^[\w.:\[\]-]+[ \t].*\bansible_(ssh_)?(host|user|pass\w*)=|^\[(all|kube[_-]\w+|\w+:children)(:vars)?\]|^all:\s+(hosts|children):`)
)

func holdsPrivateKey(data []byte) bool {
	return pemKey.Match(data) || slices.ContainsFunc(encodedPEM.FindAll(data, -1), func(start []byte) bool {
		decoded, _ := base64.StdEncoding.DecodeString(string(start)) // What does not decode is no key.
		return bytes.Contains(decoded, []byte("PRIVATE KEY"))
	})
}

// stage copies an addon's directory to dir, without what must not travel.
func (b *Builder) stage(plan *Plan, where string, source fs.FS, dir string) error {
	blob, err := b.mirror.Pack(source)
	if err != nil {
		return err
	}
	if err := b.cache.Read(blob, func(r io.Reader) error { return archive.Extract(r, dir) }); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	var problems []error
	var unwanted, links []string
	err = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		stays := false
		switch {
		case err != nil:
			return err
		case inventoryName.MatchString(entry.Name()):
			stays = true
		case entry.Type()&fs.ModeSymlink != 0:
			links = append(links, name)
		case !entry.IsDir():
			stays, err = isInventory(root, name)
			problems = append(problems, err)
		}
		if stays {
			if unwanted = append(unwanted, name); entry.IsDir() {
				return fs.SkipDir
			}
		}
		return nil
	})
	for _, name := range unwanted {
		plan.warnf("%s belongs to an inventory, and is left out of the bundle", path.Join(where, name))
		problems = append(problems, root.RemoveAll(name))
	}
	for _, name := range links {
		if _, err := root.Stat(name); err != nil {
			problems = append(problems, fmt.Errorf("%s is a link to something that the bundle would not hold; replace it with a copy", name))
		}
	}
	return errors.Join(append(problems, err)...)
}

// isInventory goes by a file's content, and fails for one that holds a private key.
func isInventory(root *os.Root, name string) (bool, error) {
	file, err := root.Open(name)
	if err != nil {
		return false, err
	}
	defer file.Close()
	data, err := text.Read(file, discover.MaxSize)
	if err != nil {
		return false, fmt.Errorf("%s: %w; move it out of the addon's directory, or list its URL under files", name, err)
	}
	if holdsPrivateKey(data) {
		return false, fmt.Errorf("%s holds %w", name, errPrivateKey)
	}
	// Scripts, templates and manuals may well show an inventory.
	return slices.Contains([]string{"", ".ini", ".cfg", ".yml", ".yaml"}, path.Ext(name)) && !bytes.HasPrefix(data, []byte("#!")) && inventoryText.Match(data), nil
}

// prepareScripts makes runnable the hooks that are files, however they were saved.
func prepareScripts(a *addons.Addon, dir string) error {
	var problems []error
	for _, command := range slices.Concat(a.Hooks.Pre, a.Hooks.Post, a.Hooks.Uninstall, a.Check) {
		if !filepath.IsLocal(command) {
			continue
		}
		script := filepath.Join(dir, command)
		data, err := os.ReadFile(script)
		if err != nil {
			continue // It is a command line.
		}
		if !bytes.Contains(data, []byte{0}) {
			data, err = text.Read(bytes.NewReader(data), discover.MaxSize)
		}
		problems = append(problems, err, os.WriteFile(script, data, 0o755), os.Chmod(script, 0o755))
	}
	return errors.Join(problems...)
}
