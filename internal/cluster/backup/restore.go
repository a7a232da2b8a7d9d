package backup

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/cluster/environment"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/site/systemd"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/internal/ui"
)

// RestoreOptions are the choices of a restore.
type RestoreOptions struct {
	// Input is the backup's file, or Stream for Stdin.
	Input string
	Stdin io.Reader
	// Dir is the site's directory, or empty for the default one.
	Dir string
	// KeyFiles hold private keys of age.
	KeyFiles        []string
	NoStart, DryRun bool
	Log             *ui.Log
}

// restoration is a restore in progress.
type restoration struct {
	RestoreOptions
	backup *reader
	// notes are for the user, once the site is in place.
	notes []string
}

// Restore makes a site of a backup, and starts its service. Nothing changes unless the backup is whole.
// It returns the index if that was so, even with an error from the service.
func Restore(ctx context.Context, options RestoreOptions) (*Index, error) {
	r := &restoration{RestoreOptions: options}
	var err error
	r.Dir, err = site.Locate(options.Dir)
	if err != nil {
		return nil, err
	}
	if err := r.checkPlace(); err != nil && !r.DryRun {
		return nil, err
	}
	closeInput, err := r.open(ctx)
	if err != nil {
		return nil, err
	}
	defer closeInput()
	if r.DryRun {
		return r.verify()
	}
	if err := r.checkArchitecture(); err != nil {
		return nil, err
	}
	var restored *Index
	err = site.Restore(r.Dir, site.Source{
		Size: r.backup.index.Size,
		Fill: func(staged string) error { return r.fill(ctx, staged) },
		Start: func(s *site.Site) error {
			restored = &r.backup.index
			return r.start(ctx, s)
		},
	})
	return restored, err
}

func (r *restoration) checkPlace() error {
	if err := site.CheckRestorable(r.Dir); err != nil || r.NoStart {
		return err
	}
	if err := systemd.Local().CheckFree(r.Dir); err != nil {
		return fault.Usage.Errorf("%w, or pass --no-start", err)
	}
	return nil
}

func (r *restoration) checkArchitecture() error {
	if arch := r.backup.index.Arch; arch != runtime.GOARCH && !r.NoStart {
		return fault.Usage.Errorf("the site was on an %s host and this one is %s, so its programs cannot run here; "+
			"to get only its files, pass --no-start", text.Printable(arch), runtime.GOARCH)
	}
	return nil
}

func (r *restoration) open(ctx context.Context) (closeInput func(), err error) {
	if r.Input == Stream {
		r.backup, err = open(ctx, "standard input", r.Stdin, r.KeyFiles)
		return func() {}, err
	}
	file, err := os.Open(r.Input)
	if err != nil {
		return nil, fault.Usage.Wrap(err)
	}
	r.backup, err = open(ctx, r.Input, file, r.KeyFiles)
	if err != nil {
		file.Close()
		return nil, err
	}
	return func() { file.Close() }, nil
}

// verify reads all of the backup. It is how a backup is tried, so a site in the way is no failure.
func (r *restoration) verify() (*Index, error) {
	discard := func(_ *tar.Header, content io.Reader) error { return store.Copy(io.Discard, content) }
	if err := r.backup.walk(r.Log, discard); err != nil {
		return nil, err
	}
	r.Log.Printf("%s is whole", r.backup.name)
	if err := errors.Join(r.checkPlace(), r.checkArchitecture()); err != nil {
		r.Log.Printf("a restore on this host would stop: %v", err)
	} else {
		r.Log.Printf("a restore would put the site in %s", r.Dir)
	}
	return &r.backup.index, nil
}

// fill writes the site into a private directory.
func (r *restoration) fill(ctx context.Context, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	files := &unpacker{root: root}
	if err := r.backup.walk(r.Log, files.take); err != nil {
		return err
	}
	staged, err := site.Open(dir)
	if err != nil {
		return fmt.Errorf("the site in %s cannot be used: %w", r.backup.name, err)
	}
	if os.Geteuid() == 0 {
		if err := systemd.RestoreAccounts(ctx, files.accountNames()); err != nil {
			return err
		}
	}
	owners := &translator{accounts: accounts{}, owner: r.backup.index.Owner, unknown: map[string]bool{}}
	if err := r.translateAdmins(staged, owners); err != nil {
		return err
	}
	r.relinkInventories(files)
	if err := files.finish(ctx, owners); err != nil {
		return err
	}
	if len(owners.unknown) > 0 {
		r.notef("this host has no %s; the files of such a user are now nobody's, and those of such a group root's",
			strings.Join(slices.Sorted(maps.Keys(owners.unknown)), ", no "))
	}
	return nil
}

// translateAdmins gives each environment this host's number of the user whose files root accepts.
// The old number may now be an operator's.
func (r *restoration) translateAdmins(staged *site.Site, owners *translator) error {
	all, _ := environment.List(staged) // One that is damaged has no administrator.
	for _, env := range all {
		if env.Admin == 0 {
			continue
		}
		id, found := translate(account{r.backup.index.Admins[env.Admin], env.Admin}, owners.user)
		if !found {
			id = 0
		}
		if id == env.Admin {
			continue
		}
		env.Admin = id
		if err := env.Save(); err != nil {
			return err
		}
	}
	return nil
}

// relinkInventories points an environment at the copy of an inventory that this host lacks.
// A restore writes nothing outside the site.
func (r *restoration) relinkInventories(files *unpacker) {
	index := r.backup.index
	for _, inventory := range index.Inventories {
		link := path.Join(site.EnvironmentsName, inventory.Environment, inventory.Link)
		about := fmt.Sprintf("the inventory of %s, %s,", inventory.Environment, inventory.Path)
		copied := filepath.Join(r.Dir, files.copies, inventory.Copy)
		_, err := os.Stat(inventory.Path)
		isGone := errors.Is(err, fs.ErrNotExist)
		switch {
		case isWithin(inventory.Path, index.Dir):
			files.relink(link, filepath.Join(r.Dir, strings.TrimPrefix(inventory.Path, index.Dir)))
		case inventory.Copy != "" && isGone:
			files.relink(link, copied)
			r.notef("%s is not on this host, so the environment now has the backup's copy, %s", about, copied)
		case inventory.Copy != "":
			r.notef("%s is on this host, and stays in use; the backup's copy is %s", about, copied)
		case isGone:
			r.notef("%s is neither on this host nor in the backup; put it back before the next run", about)
		}
	}
}

func (r *restoration) notef(format string, args ...any) {
	r.notes = append(r.notes, text.Printable(fmt.Sprintf(format, args...)))
}

// start goes on after Ctrl-C, as a second restore would find the site in its way.
func (r *restoration) start(ctx context.Context, s *site.Site) error {
	r.Log.Printf("restored the site in %s, for %s", s.Dir(), s.URL())
	for _, note := range r.notes {
		r.Log.Printf("%s", note)
	}
	if !r.backup.index.Blobs {
		r.Log.Printf("nodes cannot pull until you install these bundles again, in this order:\n  %s",
			strings.Join(s.Reinstallable(), "\n  "))
	}
	_, err := systemd.Local().Activate(context.WithoutCancel(ctx), s, r.NoStart, r.Log)
	return err
}
