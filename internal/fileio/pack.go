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
	var spent budget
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
		if err := packEntry(out, tree, name, &spent); err != nil {
			return fmt.Errorf("packing %s: %w", name, err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return out.Close()
}

func packEntry(out *tar.Writer, tree fs.FS, name string, spent *budget) error {
	info, err := fs.Lstat(tree, name)
	if err != nil {
		return err
	}
	if err := spent.spend(info.Size()); err != nil {
		return err
	}
	header := &tar.Header{Name: name, Format: tar.FormatGNU, ModTime: time.Unix(0, 0)}
	if info.Mode()&fs.ModeSymlink != 0 {
		header.Typeflag, header.Mode = tar.TypeSymlink, 0o777
		if header.Linkname, err = fs.ReadLink(tree, name); err != nil {
			return err
		}
		return out.WriteHeader(header)
	}
	if !info.Mode().IsRegular() {
		return nil
	}
	header.Typeflag, header.Mode, header.Size = tar.TypeReg, int64(plainMode(info.Mode())), info.Size()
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
