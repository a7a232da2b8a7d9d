package backup

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// visitor takes an entry of the backup. content is nil for all but a file.
type visitor func(header *tar.Header, content io.Reader) error

// walker reads trees that other users may be writing. It opens each name in its open directory and follows
// no link, so an entry's content, owner and mode are those of one file, in the place that it is said to have.
type walker struct {
	ctx   context.Context
	visit visitor
	// skip reports whether an entry, and all below it, is left out.
	skip func(name string) bool
	// editLink may change the header of the link at a path.
	editLink func(header *tar.Header, path string)
}

// tree visits an open directory and its content.
func (w walker) tree(dir *os.File, name string) error {
	if err := w.opened(dir, name); err != nil {
		return err
	}
	// It is opened again, as a listing that has been read does not start over.
	listed, err := openAt(dir, ".", unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	children, err := listed.Readdirnames(-1)
	listed.Close()
	if err != nil {
		return err
	}
	slices.Sort(children)
	for _, child := range children {
		if err := w.child(dir, child, path.Join(name, child)); err != nil {
			return err
		}
	}
	return nil
}

// child visits what a directory has under a name. Sockets, pipes and devices hold no data.
func (w walker) child(dir *os.File, base, name string) error {
	if w.skip(name) {
		return nil
	}
	var stat unix.Stat_t
	err := unix.Fstatat(int(dir.Fd()), base, &stat, unix.AT_SYMLINK_NOFOLLOW)
	if err != nil {
		return unlessGone(&fs.PathError{Op: "stat", Path: filepath.Join(dir.Name(), base), Err: err})
	}
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFLNK:
		return w.link(dir, base, headerOf(name, &stat))
	case unix.S_IFDIR, unix.S_IFREG:
		file, err := openAt(dir, base, unix.O_RDONLY|unix.O_NONBLOCK)
		if err != nil {
			return unlessGone(err)
		}
		defer file.Close()
		return w.whole(file, name)
	}
	return nil
}

// unlessGone passes over a file that the server, or a program under `exec`, has just removed.
func unlessGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// whole visits an open file, or an open directory and its content.
func (w walker) whole(file *os.File, name string) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.IsDir() {
		return w.tree(file, name)
	}
	return w.opened(file, name)
}

// opened visits an open file, or an open directory alone.
func (w walker) opened(file *os.File, name string) error {
	if err := w.ctx.Err(); err != nil {
		return err
	}
	var stat unix.Stat_t
	if err := unix.Fstat(int(file.Fd()), &stat); err != nil {
		return &fs.PathError{Op: "stat", Path: file.Name(), Err: err}
	}
	header := headerOf(name, &stat)
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFDIR:
		header.Typeflag = tar.TypeDir
		return w.visit(header, nil)
	case unix.S_IFREG:
		header.Typeflag = tar.TypeReg
		header.Size = stat.Size
		return w.visit(header, &sizedReader{file: file, left: stat.Size})
	}
	return nil
}

func (w walker) link(dir *os.File, base string, header *tar.Header) error {
	target := make([]byte, unix.PathMax)
	place := filepath.Join(dir.Name(), base)
	length, err := unix.Readlinkat(int(dir.Fd()), base, target)
	if err != nil {
		return unlessGone(&fs.PathError{Op: "readlink", Path: place, Err: err})
	}
	header.Typeflag = tar.TypeSymlink
	header.Linkname = string(target[:length])
	if w.editLink != nil {
		w.editLink(header, place)
	}
	return w.visit(header, nil)
}

func openAt(dir *os.File, base string, flags int) (*os.File, error) {
	place := filepath.Join(dir.Name(), base)
	descriptor, err := unix.Openat(int(dir.Fd()), base, flags|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: place, Err: err}
	}
	return os.NewFile(uintptr(descriptor), place), nil
}

func headerOf(name string, stat *unix.Stat_t) *tar.Header {
	seconds, _ := stat.Mtim.Unix()
	return &tar.Header{
		Name: name, Mode: int64(stat.Mode & 0o7777), Uid: int(stat.Uid), Gid: int(stat.Gid),
		ModTime: time.Unix(seconds, 0),
	}
}

// sizedReader gives as much of a file as it had when it was opened. The server's journal may have grown since.
type sizedReader struct {
	file *os.File
	left int64
}

func (r *sizedReader) Read(p []byte) (int, error) {
	if r.left == 0 {
		return 0, io.EOF
	}
	n, err := r.file.Read(p[:min(int64(len(p)), r.left)])
	r.left -= int64(n)
	if errors.Is(err, io.EOF) {
		err = fmt.Errorf("%s was rewritten while it was read; run this again", r.file.Name())
	}
	return n, err
}
