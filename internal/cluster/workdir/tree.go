package workdir

import (
	"archive/tar"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spraycan/spraycan/internal/fault"
)

func (k *Kit) readTree(use func(io.Reader) error) error {
	source, ok := k.bundle.Source()
	if !ok {
		return fault.Missing.Errorf("bundle %s has no kubespray; name another bundle, or add kubespray to its spec",
			k.bundle.ID())
	}
	return k.blobs.Read(source, use)
}

// readPatchedTree gives use the tree as a tar, with the patched files in place of its own.
func (k *Kit) readPatchedTree(use func(io.Reader) error) error {
	return k.readTree(func(source io.Reader) error {
		r, w := io.Pipe()
		done := make(chan error)
		go func() {
			err := replaceFiles(w, source, k.Patched)
			w.CloseWithError(err)
			done <- err
		}()
		err := use(r)
		r.Close()
		return cmp.Or(err, <-done)
	})
}

// replaceFiles copies a tar, with other content for some of its files.
func replaceFiles(w io.Writer, source io.Reader, files map[string][]byte) error {
	in := tar.NewReader(source)
	out := tar.NewWriter(w)
	for {
		header, err := in.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, source) // Its digest is checked at its end.
			return errors.Join(err, out.Close())
		}
		if err != nil {
			return err
		}
		var content io.Reader = in
		if data, ok := files[header.Name]; ok {
			content = bytes.NewReader(data)
			header.Size = int64(len(data))
		}
		if err := out.WriteHeader(header); err != nil {
			return err
		}
		if _, err := io.Copy(out, content); err != nil {
			return err
		}
	}
}

// writeTree unpacks each source under a name of its own and points a link at it. So a new bundle
// never runs an old tree, and nothing that the user put into one is deleted.
func (k *Kit) writeTree(link string) error {
	if info, err := os.Lstat(link); err == nil && info.Mode()&fs.ModeSymlink == 0 {
		return fault.Usage.Errorf("%s is in the way of the bundle's own kubespray; "+
			"move it, or name another directory", link)
	}
	source, _ := k.bundle.Source() // Make has read it.
	tree := fmt.Sprintf("%s-%.12s", link, source.Digest[len("sha256:"):])
	read := k.readTree
	if len(k.Patched) > 0 {
		tree += "-patched-" + patchHash(k.Patched)
		read = k.readPatchedTree
	}
	if err := unpack(tree, read); err != nil {
		return err
	}
	if err := os.Remove(link); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.Symlink(filepath.Base(tree), link)
}
