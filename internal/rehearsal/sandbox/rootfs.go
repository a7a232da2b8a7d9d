//go:build linux

package sandbox

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
)

// File is a file, or with Link a symbolic link, that a machine has when it boots. Root owns it.
type File struct {
	Path    string
	Content []byte
	// Mode is 0644 if it is zero.
	Mode fs.FileMode
	Link string
}

// rootFS is a machine's root file system as the host sees it, with every owner moved up by rootID.
// No name or link in it can lead a write outside.
type rootFS struct {
	*os.Root
	rootID int
}

func makeRootFS(dir string, rootID int) (*rootFS, error) {
	if err := os.Mkdir(dir, 0o755); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	r := &rootFS{Root: root, rootID: rootID}
	if err := r.setOwnerAndMode(".", &tar.Header{Mode: 0o755}); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// extract leaves out devices and pipes.
func (r *rootFS) extract(ctx context.Context, archive io.Reader) error {
	entries := tar.NewReader(archive)
	var hardLinks []*tar.Header // a flattened image can have a link before its target
	for ctx.Err() == nil {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return r.link(hardLinks)
		}
		if err != nil {
			return fmt.Errorf("reading the root's archive: %w", err)
		}
		if header.Typeflag == tar.TypeLink {
			hardLinks = append(hardLinks, header)
		} else if err := r.add(header, entries); err != nil {
			return fmt.Errorf("unpacking the root: %w", err)
		}
	}
	return context.Cause(ctx)
}

func (r *rootFS) link(hardLinks []*tar.Header) error {
	for _, header := range hardLinks {
		name := relative(header.Name)
		if err := r.makeRoom(name); err != nil {
			return err
		}
		if err := r.Link(relative(header.Linkname), name); err != nil {
			return fmt.Errorf("unpacking the root: %w", err)
		}
	}
	return nil
}

func (r *rootFS) addFiles(files []File) error {
	for _, file := range files {
		header := &tar.Header{Typeflag: tar.TypeReg, Name: file.Path, Mode: int64(file.Mode.Perm())}
		if file.Mode == 0 {
			header.Mode = 0o644
		}
		if file.Link != "" {
			header.Typeflag = tar.TypeSymlink
			header.Linkname = file.Link
		}
		if err := r.add(header, bytes.NewReader(file.Content)); err != nil {
			return err
		}
	}
	return nil
}

func (r *rootFS) add(header *tar.Header, content io.Reader) error {
	name := relative(header.Name)
	switch header.Typeflag {
	case tar.TypeDir:
		if err := r.makeDirs(name); err != nil {
			return err
		}
		return r.setOwnerAndMode(name, header)
	case tar.TypeSymlink:
		if err := r.makeRoom(name); err != nil {
			return err
		}
		return errors.Join(r.Symlink(header.Linkname, name), r.Lchown(name, r.rootID, r.rootID))
	case tar.TypeReg:
		return r.write(name, header, content)
	}
	return nil
}

// write uses the file's name only once, as each use takes two system calls for each directory above it.
func (r *rootFS) write(name string, header *tar.Header, content io.Reader) error {
	file, err := r.create(name)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	modified := syscall.NsecToTimeval(max(header.ModTime.Unix(), 0) * 1e9)
	return errors.Join(err,
		file.Chown(r.hostID(header.Uid), r.hostID(header.Gid)),
		file.Chmod(header.FileInfo().Mode()),
		syscall.Futimes(int(file.Fd()), []syscall.Timeval{modified, modified}),
		file.Close(),
	)
}

// create makes a new file, in place of what has that name.
func (r *rootFS) create(name string) (*os.File, error) {
	const flags = os.O_WRONLY | os.O_CREATE | os.O_EXCL
	file, err := r.OpenFile(name, flags, 0o600)
	if err == nil {
		return file, nil
	}
	if err := r.makeRoom(name); err != nil {
		return nil, err
	}
	return r.OpenFile(name, flags, 0o600)
}

// makeRoom makes the directory of name, and removes what has that name.
func (r *rootFS) makeRoom(name string) error {
	if err := r.Remove(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return r.makeDirs(path.Dir(name))
}

func (r *rootFS) makeDirs(name string) error {
	if _, err := r.Lstat(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := r.makeDirs(path.Dir(name)); err != nil {
		return err
	}
	return errors.Join(r.Mkdir(name, 0o755), r.setOwnerAndMode(name, &tar.Header{Mode: 0o755}))
}

// setOwnerAndMode sets the mode last, as a change of owner drops setuid.
func (r *rootFS) setOwnerAndMode(name string, header *tar.Header) error {
	if err := r.Chown(name, r.hostID(header.Uid), r.hostID(header.Gid)); err != nil {
		return err
	}
	return r.Chmod(name, header.FileInfo().Mode())
}

func (r *rootFS) hostID(id int) int {
	const nobody = 65534
	if id < 0 || id >= idsPerMachine {
		id = nobody
	}
	return r.rootID + id
}

// pack writes the root as a tar with the machine's own IDs, but for the files to omit.
func (r *rootFS) pack(w io.Writer, omit []File) error {
	archive := tar.NewWriter(w)
	firstNames := map[uint64]string{}
	err := fs.WalkDir(r.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		isSpecial := entry.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0
		if isSpecial || slices.ContainsFunc(omit, func(f File) bool { return relative(f.Path) == name }) {
			return nil
		}
		return r.packEntry(archive, name, firstNames)
	})
	return errors.Join(err, archive.Close())
}

// packEntry writes one entry. firstNames has the name under which each inode was written, for hard links.
func (r *rootFS) packEntry(archive *tar.Writer, name string, firstNames map[uint64]string) error {
	info, err := r.Lstat(name)
	if err != nil {
		return err
	}
	stat := info.Sys().(*syscall.Stat_t)
	header := &tar.Header{
		Name:    name,
		Mode:    int64(stat.Mode & 0o7777),
		Uid:     int(stat.Uid) - r.rootID,
		Gid:     int(stat.Gid) - r.rootID,
		ModTime: info.ModTime(),
	}
	switch {
	case info.IsDir():
		header.Typeflag = tar.TypeDir
	case !info.Mode().IsRegular():
		header.Typeflag = tar.TypeSymlink
		header.Linkname, err = r.Readlink(name)
	case firstNames[stat.Ino] != "":
		header.Typeflag = tar.TypeLink
		header.Linkname = firstNames[stat.Ino]
	default:
		header.Typeflag = tar.TypeReg
		header.Size = info.Size()
		firstNames[stat.Ino] = name
	}
	if err := errors.Join(err, archive.WriteHeader(header)); err != nil || header.Size == 0 {
		return err
	}
	file, err := r.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(archive, file)
	return err
}

// relative returns a path of the machine as a name below its root.
func relative(name string) string {
	return path.Join(".", strings.TrimPrefix(path.Clean("/"+name), "/"))
}
