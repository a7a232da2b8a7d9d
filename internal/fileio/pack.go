package fileio

import (
	"archive/tar"
	"fmt"
	"io"
	"io/fs"
	"time"
)

// TarFilter says whether to pack a file or directory, named by its path from the root.
type TarFilter func(tree fs.FS, name string, entry fs.DirEntry) bool

// PackTar writes the files and symbolic links of a tree as a plain tar, leaving out .git and what
// keep, if given, rejects. The bytes depend only on names, contents and the executable bit.
func PackTar(w io.Writer, tree fs.FS, keep TarFilter) error {
	out := tar.NewWriter(w)
	var size treeSize
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		wanted := entry.Name() != ".git" && (keep == nil || keep(tree, name, entry))
		if entry.IsDir() && !wanted {
			return fs.SkipDir
		}
		if entry.IsDir() || !wanted {
			return nil
		}
		if err := packEntry(out, tree, name, &size); err != nil {
			return fmt.Errorf("packing %s: %w", name, err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return out.Close()
}

func packEntry(out *tar.Writer, tree fs.FS, name string, size *treeSize) error {
	info, err := fs.Lstat(tree, name)
	if err != nil {
		return err
	}
	if err := size.add(info.Size()); err != nil {
		return err
	}
	header := &tar.Header{Name: name, Format: tar.FormatGNU, ModTime: time.Unix(0, 0)}
	if info.Mode()&fs.ModeSymlink != 0 {
		header.Typeflag = tar.TypeSymlink
		header.Mode = 0o777
		header.Linkname, err = fs.ReadLink(tree, name)
		if err != nil {
			return err
		}
		return out.WriteHeader(header)
	}
	if !info.Mode().IsRegular() {
		return nil
	}
	header.Typeflag = tar.TypeReg
	header.Mode = int64(plainMode(info.Mode()))
	header.Size = info.Size()
	if err := out.WriteHeader(header); err != nil {
		return err
	}
	file, err := tree.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(out, file)
	return err
}
