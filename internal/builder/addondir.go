package builder

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/addons"
	"github.com/spraycan/spraycan/internal/archive"
	"github.com/spraycan/spraycan/internal/discover"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/internal/yamlcheck"
)

var (
	inventoryName = regexp.MustCompile(`^(inventory|inventories|group_vars|host_vars|credentials|(inventory|hosts)\.(ini|ya?ml|toml)|.*\.tfstate(\..*)?|.*\.creds|\.?vault[._-]?pass.*)$`)
	inventoryText = regexp.MustCompile(`(?m)^[\w.:\[\]-]+[ \t].*\bansible_(ssh_)?(host|user|pass\w*)=|^\[(all|kube[_-]\w+|\w+:children)(:vars)?\]|^all:\s+(hosts|children):`)
)

// stage copies an addon's directory to dir, without what must not travel.
func (b *Builder) stage(plan *Plan, where string, source fs.FS, dir string) error {
	if err := checkManifestSizes(source); err != nil {
		return err
	}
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

// checkManifestSizes refuses what may be a manifest and is too large for one, before it is copied or parsed.
func checkManifestSizes(source fs.FS) error {
	return fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, err error) error {
		readable := err == nil && entry.Type().IsRegular() // Packing reports what it needs and cannot read.
		if !readable || path.Ext(name) != ".yaml" && path.Ext(name) != ".yml" {
			return nil
		}
		file, err := source.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		data, err := text.ReadAll(file, discover.MaxSize)
		if err = cmp.Or(err, yamlcheck.Size(data)); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	})
}

// isInventory goes by a file's content, and fails for one that holds a credential.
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
	// Scripts, templates and manuals may well show an inventory.
	isScript := bytes.HasPrefix(data, []byte("#!"))
	if slices.Contains([]string{"", ".ini", ".cfg", ".yml", ".yaml"}, path.Ext(name)) && !isScript && inventoryText.Match(data) {
		return true, nil
	}
	return false, checkSecrets(name, data, !isScript && slices.Contains([]string{"", ".conf", ".json", ".yml", ".yaml"}, path.Ext(name)))
}

func commandsOf(a *addons.Addon) []string {
	return slices.Concat(a.Hooks.Pre, a.Hooks.Post, a.Hooks.Uninstall, a.Check)
}

var pathWord = regexp.MustCompile(`[\w./-]+`)

// prepareScripts makes runnable an addon's scripts, however they were saved. One script may call another.
func prepareScripts(a *addons.Addon, dir string) error {
	commands := commandsOf(a)
	return fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		script := filepath.Join(dir, name)
		data, err := os.ReadFile(script)
		if err == nil && !bytes.Contains(data, []byte{0}) {
			data, err = text.Read(bytes.NewReader(data), discover.MaxSize)
		}
		isRun := slices.ContainsFunc(commands, func(command string) bool {
			program := pathWord.FindString(command)
			return strings.Contains(program, "/") && path.Clean(program) == name
		})
		if err != nil || !isRun && path.Ext(name) != ".sh" && !bytes.HasPrefix(data, []byte("#!")) {
			return err
		}
		return errors.Join(os.WriteFile(script, data, 0o755), os.Chmod(script, 0o755))
	})
}
