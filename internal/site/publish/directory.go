package publish

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
)

// minTidySize is the size from which a killed run's part of a file is looked for. That takes a
// listing, which for every small package of a pool would cost the square of their number.
const minTidySize = 1 << 20

// directory is the root of a web server. Its files are hard links of each other but never of the
// site's blobs, so that nothing done to it can damage the site.
type directory struct {
	root string
	// checked holds, by digest, the fs.FileInfo of a file that was read, so that its links need not be.
	checked sync.Map
}

func newDirectory(root string) (*directory, error) {
	if strings.Contains(root, "://") {
		return nil, errors.New("--dir takes a directory of this host; for S3, use --bucket")
	}
	root, err := filepath.Abs(root)
	return &directory{root: root}, err
}

func (d *directory) describe() (kind, location string) { return "directory", d.root }

func (d *directory) ping(context.Context) error {
	info, err := os.Stat(d.root)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil && !info.IsDir() {
		return errors.New("it is not a directory")
	}
	return err
}

func (d *directory) fill(ctx context.Context, j *job) { j.fillTree(ctx, d) }

func (d *directory) path(place string) string { return filepath.Join(d.root, place) }

func (d *directory) label(it item) string { return it.place }

// placeFor adds "?" and the query to a name that cannot stand alone. docs/guide/site.md has the lines
// with which nginx finds those.
func (d *directory) placeFor(name, query string, isParent bool) (string, error) {
	if strings.Contains(query, "/") {
		return "", errors.New("only its query tells it from another file, " +
			"and a file's name cannot hold that query's slash; serve files from the site")
	}
	// A server looks for such a name only among files, and not in a repository.
	info, err := os.Stat(d.path(name))
	isTaken := err == nil && info.IsDir() && repositoryOf(name) == ""
	if query != "" || isParent || isTaken {
		return name + "?" + query, nil
	}
	return name, nil
}

// check always reads the file, as that is cheap here and nothing else shows what it holds.
func (d *directory) check(ctx context.Context, it item, _ bool) (state, error) {
	info, err := os.Stat(d.path(it.place))
	switch {
	case errors.Is(err, fs.ErrNotExist) && d.isLink(it.place):
		return different, nil
	case errors.Is(err, fs.ErrNotExist):
		return absent, nil
	case errors.Is(err, syscall.ENOTDIR):
		return absent, errors.New("a file stands where one of its directories belongs; " +
			"add a ? to the end of that file's name, and publish again")
	case err != nil:
		return absent, err
	case !info.Mode().IsRegular() || info.Size() != it.blob.Size:
		return different, nil
	}
	if known, ok := d.checked.Load(it.blob.Digest); ok && os.SameFile(known.(fs.FileInfo), info) {
		return same, nil
	}
	file, err := os.Open(d.path(it.place))
	if err != nil {
		return absent, err
	}
	defer file.Close()
	defer context.AfterFunc(ctx, func() { file.Close() })()
	found, err := compare(file, it.blob)
	if err == nil && found == same {
		d.checked.Store(it.blob.Digest, info)
	}
	return found, err
}

func (d *directory) isLink(place string) bool {
	_, err := os.Readlink(d.path(place))
	return err == nil
}

// checkReplaceable lets a short path move on if its content is not lost by that: the site has it,
// or a bundle's own path in the directory does.
func (d *directory) checkReplaceable(ctx context.Context, it item, ours map[string]bool) error {
	info, err := os.Lstat(d.path(it.place))
	switch {
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return errOccupied
	case isGenerated(it.place):
		return nil
	case !isShortPath(it.place):
		return errOccupied
	}
	present, err := d.describeFile(ctx, it.place)
	if err != nil || ours[present.Digest] {
		return err
	}
	bundles, _ := fs.Glob(os.DirFS(d.root), layout.BundlesDir+"/*/*") // the pattern is valid
	for _, bundle := range bundles {
		kept := item{path.Join(bundle, it.place), present}
		found, err := d.check(ctx, kept, true)
		if err == nil && found == same && !d.isLink(kept.place) {
			return nil
		}
	}
	return errOccupied
}

func (d *directory) describeFile(ctx context.Context, place string) (manifests.Blob, error) {
	file, err := os.Open(d.path(place))
	if err != nil {
		return manifests.Blob{}, err
	}
	defer file.Close()
	defer context.AfterFunc(ctx, func() { file.Close() })()
	sum := store.NewDigester()
	err = store.Copy(sum, file)
	return sum.Blob(), err
}

func (d *directory) upload(_ context.Context, it item, content io.Reader) error {
	if err := d.makeParent(it.place); err != nil {
		return err
	}
	if it.blob.Size >= minTidySize {
		fileio.RemoveAbandoned(d.path(it.place))
	}
	return fileio.WriteAtomic(d.path(it.place), 0o644, func(w io.Writer) error {
		_, err := io.Copy(w, content)
		return err
	})
}

func (d *directory) link(_ context.Context, it item, from string) error {
	if d.isLink(from) {
		return errors.New("a symbolic link is the user's, and may change")
	}
	dir := filepath.Dir(d.path(it.place))
	if err := d.makeParent(it.place); err != nil {
		return err
	}
	temp := filepath.Join(dir, "."+rand.Text())
	if err := os.Link(d.path(from), temp); err != nil {
		return err
	}
	defer os.Remove(temp)
	if err := os.Rename(temp, d.path(it.place)); err != nil {
		return err
	}
	return fileio.SyncDir(dir)
}

// makeParent makes the directory of a place, such that a web server can enter it.
func (d *directory) makeParent(place string) error {
	_, err := fileio.MakeDirs(filepath.Dir(d.path(place)), 0o755)
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%w; publish as a user who may write there", err)
	}
	return err
}
