package backup

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/site"
)

const (
	// copiesPrefix starts the name of the directory among the environments that gets the inventories.
	// No environment can have such a name, and the service cannot read there.
	copiesPrefix = "_restored-"
	// parallelSyncs lets the file system commit many small files together.
	parallelSyncs = 16
)

// unpacker writes a backup's entries into a private directory. Owners, modes and links come only
// once all of the backup is known to be whole.
type unpacker struct {
	root    *os.Root
	entries []entry
	// copies is the directory of the inventories, below root.
	copies string
}

// entry is a file, a directory or a link, by its name below the site.
type entry struct {
	name        string
	mode        fs.FileMode
	modified    time.Time
	user, group account
	target      string
}

func (u *unpacker) take(header *tar.Header, content io.Reader) error {
	name, err := u.place(header.Name)
	if err != nil {
		return err
	}
	mode := header.FileInfo().Mode() &^ fs.ModeSetuid
	if !mode.IsDir() {
		mode &^= fs.ModeSetgid
	}
	u.entries = append(u.entries, entry{
		name: name, mode: mode, modified: header.ModTime, target: header.Linkname,
		user: account{header.Uname, header.Uid}, group: account{header.Gname, header.Gid},
	})
	switch header.Typeflag {
	case tar.TypeReg:
		return u.writeFile(name, content)
	case tar.TypeDir:
		return u.root.MkdirAll(name, 0o700)
	}
	return nil
}

// place returns where an entry goes.
func (u *unpacker) place(name string) (string, error) {
	top, rest, _ := strings.Cut(name, "/")
	if top == siteTop {
		return path.Clean(rest), nil
	}
	if u.copies == "" {
		dir, err := os.MkdirTemp(filepath.Join(u.root.Name(), site.EnvironmentsName), copiesPrefix)
		if err != nil {
			return "", err
		}
		u.copies = path.Join(site.EnvironmentsName, filepath.Base(dir))
	}
	return path.Join(u.copies, rest), nil
}

func (u *unpacker) writeFile(name string, content io.Reader) error {
	file, err := u.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	err = fileio.CopyOverlapped(fileio.Flushing(file), content)
	fileio.StartFlush(file)
	return errors.Join(err, file.Close())
}

// finish makes the links, gives everything its owner and mode, and waits for the disk.
func (u *unpacker) finish(ctx context.Context, owners *translator) error {
	var files errgroup.Group
	files.SetLimit(parallelSyncs)
	var dirs []func() error
	for _, e := range u.entries {
		user := owners.userID(e.user)
		group, mode := owners.groupAndMode(e.group, e.mode)
		e.mode = mode
		settle := func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return u.settle(e, user, group)
		}
		if e.mode.IsDir() {
			dirs = append(dirs, settle)
		} else {
			files.Go(settle)
		}
	}
	if err := files.Wait(); err != nil {
		return err
	}
	// A directory comes after its content, as its mode may keep this user out.
	for _, settle := range slices.Backward(dirs) {
		if err := settle(); err != nil {
			return err
		}
	}
	return nil
}

func (u *unpacker) settle(e entry, user, group int) error {
	if e.mode&fs.ModeSymlink != 0 {
		if err := u.root.Symlink(e.target, e.name); err != nil {
			return err
		}
		return u.root.Lchown(e.name, user, group)
	}
	file, err := u.root.Open(e.name)
	if err != nil {
		return err
	}
	defer file.Close()
	return errors.Join(
		u.root.Chtimes(e.name, e.modified, e.modified),
		file.Chown(user, group),
		file.Chmod(e.mode),
		file.Sync(),
	)
}

// accountNames returns the names of the entries' users and groups.
func (u *unpacker) accountNames() (names []string) {
	for _, e := range u.entries {
		for _, name := range []string{e.user.name, e.group.name} {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// relink changes where a link will lead.
func (u *unpacker) relink(name, target string) {
	for i, e := range u.entries {
		if e.name == name {
			u.entries[i].target = target
		}
	}
}
