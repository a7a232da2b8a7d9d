package plan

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

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/addons"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/imagescan"
	"github.com/spraycan/spraycan/internal/secret/localtree"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/internal/yamlfile"
	"github.com/spraycan/spraycan/manifests"
)

func belongsInAddon(_ fs.FS, _ string, entry fs.DirEntry) bool {
	return !localtree.IsInventoryName(entry.Name())
}

// addonSubject names an addon in gaps.
func addonSubject(name string) localtree.Subject { return localtree.Subject("addon/" + name) }

// statedName returns the name in an addon's file, or "". Loading the addon reports what is wrong with it.
func statedName(source fs.FS) string {
	var stated struct{ Name string }
	if file, err := source.Open(addons.File); err == nil {
		defer file.Close()
		data, _ := text.Read(file, maxValuesSize)
		_ = yaml.Unmarshal(data, &stated)
	}
	return stated.Name
}

// selectAddon decides which files of an addon travel. Hooks may read any file of it.
func (p *planner) selectAddon(entry manifests.Addon, source fs.FS) (*localtree.Selection, error) {
	dir := ""
	if entry.IsDir() {
		dir = p.Spec.Path(entry.Name)
	}
	return localtree.Select(source, dir, localtree.Rules{
		Uses: belongsInAddon, Scripted: true, MaxFileSize: imagescan.MaxSize,
		Elsewhere: addons.TravelsApart(source, entry.Version),
		Needs:     func(name string) bool { return name == addons.File },
		Own:       localtree.OwnFiles(p.Spec, p.Cache.Dir(), p.Vault),
	})
}

// stage copies an addon's directory to dir, without what stays behind. A secret in the rest is a gap.
func (p *planner) stage(entry manifests.Addon, source fs.FS, dir string) error {
	selection, err := p.selectAddon(entry, source)
	if err != nil {
		return err
	}
	if err := copyTree(source, selection.Used(), dir); err != nil {
		return err
	}
	name := statedName(source)
	gaps, err := selection.Gaps(addonSubject(name))
	p.plan.Gaps.Add(gaps...)
	err = errors.Join(err, checkStaged(dir))
	notes := selection.Notes(entry.Name)
	if _, isPinned := p.pinnedAddon(name); isPinned && err == nil {
		p.addonNotes = append(p.addonNotes, addonNotes{name, notes})
		return nil
	}
	p.noteAll(notes)
	return err
}

// addonNotes say what stays behind of a pinned addon. They are true only if the pin has no further files.
type addonNotes struct {
	addon string
	lines []string
}

func (p *planner) noteAll(lines []string) {
	for _, line := range lines {
		p.NoteOnce(line)
	}
}

// copyTree copies what keep accepts, with the modes that it would have in a bundle.
func copyTree(source fs.FS, keep fileio.TarFilter, dir string) error {
	r, w := io.Pipe()
	defer r.Close()
	go func() { w.CloseWithError(fileio.PackTar(w, source, keep)) }()
	return fileio.ExtractTar(r, dir)
}

// checkStaged refuses a link that leads nowhere, and YAML that is too large to be parsed.
func checkStaged(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if _, err := root.Stat(name); err != nil {
			return fmt.Errorf("%s is a link to something that the bundle would not hold; replace it with a copy", name)
		}
		if !entry.Type().IsRegular() || path.Ext(name) != ".yaml" && path.Ext(name) != ".yml" {
			return nil
		}
		data, err := root.ReadFile(name)
		if err := cmp.Or(err, yamlfile.Size(data)); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	})
}

func commandsOf(a *addons.Addon) []string {
	return slices.Concat(a.Hooks.Pre, a.Hooks.Post, a.Hooks.Uninstall, a.Check)
}

var pathWord = regexp.MustCompile(`[\w./-]+`)

// prepareScripts makes an addon's scripts executable, as plain text, however they were saved.
// It takes all scripts, not only those that hooks name, as one may call another.
func prepareScripts(a *addons.Addon, dir string) error {
	commands := commandsOf(a)
	return fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		script := filepath.Join(dir, name)
		data, err := os.ReadFile(script)
		if err == nil && !bytes.Contains(data, []byte{0}) {
			data, err = text.Read(bytes.NewReader(data), imagescan.MaxSize)
		}
		isRun := slices.ContainsFunc(commands, func(command string) bool {
			program := pathWord.FindString(command)
			return strings.Contains(program, "/") && path.Clean(program) == name
		})
		isScript := isRun || path.Ext(name) == ".sh" || bytes.HasPrefix(data, []byte("#!"))
		if err != nil || !isScript {
			return err
		}
		return errors.Join(os.WriteFile(script, data, 0o755), os.Chmod(script, 0o755))
	})
}
