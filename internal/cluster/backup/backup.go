package backup

import (
	"archive/tar"
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/term"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/signing"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/internal/ui"
)

// Stream stands for standard output or input in the place of a file's name.
const Stream = "-"

// Options are the choices of a backup.
type Options struct {
	// Output is the file to write, or Stream for Stdout.
	Output string
	Stdout io.Writer
	// Recipients are public keys of age, or files of them. Without any, the backup has a passphrase.
	Recipients             []string
	NoBlobs, NoInventories bool
	// Wait is how long other commands may keep the site or an environment.
	Wait   time.Duration
	DryRun bool
	Log    *ui.Log
}

// Write saves the site as it is at one moment. The server goes on, and runs are kept out only until the
// environments are written. If it fails, an earlier file of that name stays.
func Write(ctx context.Context, s *site.Site, options Options) (Index, error) {
	if err := options.checkOutput(); err != nil {
		return Index{}, err
	}
	recipients, err := options.chooseRecipients()
	if err != nil {
		return Index{}, err
	}
	n, err := takeSnapshot(ctx, s, options)
	if err != nil {
		return Index{}, err
	}
	defer n.release()
	if err := n.describe(ctx); err != nil {
		return Index{}, err
	}
	if err := n.checkOutputIsOutside(); err != nil {
		return Index{}, err
	}
	write := func(w io.Writer) error { return n.write(ctx, w, recipients) }
	switch {
	case options.DryRun:
		return n.index, nil
	case options.Output == Stream:
		return n.index, fileio.WriteOverlapped(options.Stdout, write)
	}
	return n.index, fileio.WriteLargeAtomic(options.Output, 0o600, write)
}

func (o Options) chooseRecipients() (signing.Recipients, error) {
	if o.DryRun && len(o.Recipients) == 0 {
		return nil, nil
	}
	return signing.ChooseRecipients(o.Recipients)
}

// checkOutput refuses to replace anything but an earlier backup.
func (o Options) checkOutput() error {
	if o.Output == Stream {
		if file, ok := o.Stdout.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
			return fault.Usage.Errorf("standard output is a terminal; redirect it, or name a file with -o")
		}
		return nil
	}
	info, err := os.Lstat(o.Output)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fault.Usage.Errorf("%s is not a regular file; name one, or write to it with `-o - >%[1]s`", o.Output)
	}
	file, err := os.Open(o.Output)
	if err != nil {
		return err
	}
	defer file.Close()
	if info.Size() > 0 && !signing.IsEncrypted(bufio.NewReader(file)) {
		return fault.Usage.Errorf("%s is in the way, and is no backup; name another file", o.Output)
	}
	return nil
}

// checkOutputIsOutside refuses a file that would be a part of the backup.
func (n *snapshot) checkOutputIsOutside() error {
	if n.Output == Stream {
		return nil
	}
	dir, err := filepath.Abs(filepath.Dir(n.Output))
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return fault.Usage.Errorf("%s cannot be written: %w", n.Output, err)
	}
	if isWithin(dir, n.inventories.site) || n.inventories.has(dir) {
		return fault.Usage.Errorf("%s is inside the site or an inventory, which it is to hold; name another place",
			n.Output)
	}
	return nil
}

// write closes the tar and the age file only if all went well, so that a failed backup is a cut one.
func (n *snapshot) write(ctx context.Context, w io.Writer, recipients signing.Recipients) error {
	encrypted, err := recipients.Encrypt(w)
	if err != nil {
		return err
	}
	transfer := n.Log.Start("backup", n.index.Size)
	err = n.writeTar(ctx, tar.NewWriter(io.MultiWriter(contextWriter{ctx}, encrypted, transfer)))
	if err == nil {
		err = encrypted.Close()
	}
	transfer.End(err)
	return err
}

func (n *snapshot) writeTar(ctx context.Context, archive *tar.Writer) error {
	if err := n.writeIndex(archive); err != nil {
		return err
	}
	add := func(header *tar.Header, content io.Reader) error {
		n.accounts.name(header)
		err := archive.WriteHeader(header)
		if err != nil || header.Typeflag != tar.TypeReg {
			return err
		}
		return store.Copy(archive, content)
	}
	if err := n.walkState(ctx, add); err != nil {
		return err
	}
	n.releaseEnvironments()
	if err := n.walkBlobs(ctx, add); err != nil {
		return err
	}
	return archive.Close()
}

func (n *snapshot) writeIndex(archive *tar.Writer) error {
	data, err := json.MarshalIndent(n.index, "", "  ")
	if err != nil {
		return err
	}
	header := &tar.Header{Name: indexName, Mode: 0o600, Size: int64(len(data)), ModTime: n.index.Created}
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	_, err = archive.Write(data)
	return err
}

// contextWriter stops a long copy when its context ends.
type contextWriter struct{ ctx context.Context }

func (c contextWriter) Write(p []byte) (int, error) { return len(p), c.ctx.Err() }
