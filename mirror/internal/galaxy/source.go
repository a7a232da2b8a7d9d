package galaxy

import (
	"context"
	"io"
	"os"

	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/tree"
)

// The kinds of source.
const (
	fromGalaxy = "galaxy"
	fromURL    = "url"
	fromGit    = "git"
	fromFile   = "file"
	fromDir    = "dir"
)

// source is where content comes from.
type source struct {
	from string
	// location is a name on Galaxy, a URL, or a path as the user wrote it.
	location         string
	revision, subdir string // of a repository
	// whole is set to read a local repository as v0.1.0 did, which took all of its files.
	whole bool
}

func (s source) isArchive() bool { return s.from == fromURL || s.from == fromFile }

func (f *requirements) copyFile(w io.Writer, path string) error {
	file, err := os.Open(f.locate(path))
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(w, file)
	return err
}

// archive brings a URL or a local file into the cache as it is. The checksum may be empty.
func (s *session) archive(ctx context.Context, from source, checksum string) (manifests.Blob, error) {
	cache := s.client.Cache
	if from.from == fromFile {
		return cache.Write(func(w io.Writer) error { return s.copyFile(w, from.location) })
	}
	if blob, ok := cache.Find(checksum); ok {
		return blob, nil
	}
	header, err := s.loginFor(ctx, from.location)
	if err != nil {
		return manifests.Blob{}, err
	}
	return s.client.FileWith(ctx, from.location, header, checksum)
}

// inTree passes use a scratch copy of a source's files, and returns the commit if it has one.
// Role is the name of the role that the source has, or "" if it has collections.
func (s *session) inTree(ctx context.Context, from source, role string, use func(dir string) error) (string, error) {
	var commit tree.Commit
	var err error
	cache := s.client.Cache
	switch from.from {
	case fromGit:
		commit, err = s.clone(ctx, from, role)
	case fromDir:
		commit.Blob, err = s.disk.pack(cache, s.locate(from.location))
	default:
		commit.Blob, err = s.archive(ctx, from, "")
	}
	if err != nil {
		return "", err
	}
	return commit.ID, s.unpacked(commit.Blob, use)
}

func (s *session) unpacked(tarball manifests.Blob, use func(dir string) error) error {
	return s.client.Cache.Read(tarball, func(r io.Reader) error { return tree.Unpacked(s.client.Cache, r, use) })
}
