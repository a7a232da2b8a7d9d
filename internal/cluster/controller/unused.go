package controller

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/ui"
)

// pieceName matches a piece's link and its attempts.
var pieceName = regexp.MustCompile(`^([a-z]+-[0-9a-f]{16})(?:\.\d+)?$`)

// Lock waits until nothing is being made in dir, and keeps it so until the result is closed.
func Lock(ctx context.Context, dir string, log *ui.Log) (io.Closer, error) {
	return (&toolCache{dir: dir, log: log}).lock(ctx)
}

// Unused returns what [Prepare] has left in the absolute dir that none of the bundles uses. A link
// comes before its directory, so that removing them in order never leaves half a piece in use.
func Unused(ctx context.Context, dir string, bundles []*bundle.Manifest) ([]string, error) {
	used := map[string]bool{}
	for _, manifest := range bundles {
		c := &toolCache{manifest: manifest, dir: dir, namesOnly: used}
		// A piece that cannot be made on this machine is not there either.
		_, _ = c.virtualenv(ctx)
		_, _ = c.roles(ctx)
		_, _ = c.collections(ctx)
	}
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var unused []string
	for _, entry := range entries {
		match := pieceName.FindStringSubmatch(entry.Name())
		if match == nil {
			continue
		}
		published, _ := os.Readlink(filepath.Join(dir, match[1])) // A killed attempt has no link.
		isLeftover := entry.Name() != match[1] && entry.Name() != published
		if !used[match[1]] || isLeftover {
			unused = append(unused, filepath.Join(dir, entry.Name()))
		}
	}
	return unused, nil
}

// Strays returns what [Prepare] did not put into dir.
func Strays(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir) // There need be none.
	for _, entry := range entries {
		if !pieceName.MatchString(entry.Name()) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}
