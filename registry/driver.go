package registry

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"regexp"
	"strings"

	storage "github.com/distribution/distribution/v3/registry/storage/driver"
)

const (
	driverName       = "spraycan"
	repositoriesRoot = "/docker/registry/v2/repositories"
	manifestsDir     = "/_manifests"
)

// The paths of distribution's storage layout that reading needs.
var (
	dataPath     = regexp.MustCompile(`^/docker/registry/v2/blobs/sha256/../([0-9a-f]{64})/data$`)
	tagPath      = regexp.MustCompile(`/_manifests/tags/([^/]+)/current/link$`)
	revisionPath = regexp.MustCompile(`/_manifests/revisions/sha256/([0-9a-f]{64})/link$`)
	layerPath    = regexp.MustCompile(`/_layers/sha256/([0-9a-f]{64})/link$`)

	errReadOnly = storage.ErrUnsupportedMethod{DriverName: driverName}
)

// driver presents a request's view in distribution's storage layout, of which only blobs are files.
type driver struct{}

func viewOf(ctx context.Context) *view {
	if v, ok := ctx.Value(viewKey{}).(*view); ok {
		return v
	}
	return &view{}
}

func notFound(name string) error {
	return storage.PathNotFoundError{Path: name, DriverName: driverName}
}

func (d driver) Create(context.Context, map[string]any) (storage.StorageDriver, error) { return d, nil }

func (driver) Name() string { return driverName }

// link returns the digest in a link file.
func (v *view) link(name string) (string, bool) {
	if match := tagPath.FindStringSubmatch(name); match != nil {
		return v.resolve(match[1])
	}
	if match := revisionPath.FindStringSubmatch(name); match != nil {
		return "sha256:" + match[1], v.hasManifest("sha256:" + match[1])
	}
	if match := layerPath.FindStringSubmatch(name); match != nil {
		return "sha256:" + match[1], v.hasBlob("sha256:" + match[1])
	}
	return "", false
}

func (d driver) GetContent(ctx context.Context, name string) ([]byte, error) {
	content, err := d.Reader(ctx, name, 0)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(content)
}

func (driver) Reader(ctx context.Context, name string, offset int64) (io.ReadCloser, error) {
	if digest, ok := viewOf(ctx).link(name); ok {
		return io.NopCloser(strings.NewReader(digest)), nil
	}
	file, err := openBlob(ctx, name)
	if err != nil {
		return nil, err
	}
	if _, err := file.Seek(offset, io.SeekStart); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// ReadSeeker hands distribution the file itself, which so reaches sendfile.
func (driver) ReadSeeker(ctx context.Context, name string) (io.ReadSeekCloser, error) {
	return openBlob(ctx, name)
}

func openBlob(ctx context.Context, name string) (*os.File, error) {
	match := dataPath.FindStringSubmatch(name)
	if match == nil {
		return nil, notFound(name)
	}
	file, err := viewOf(ctx).store.Open(match[1])
	if errors.Is(err, fs.ErrNotExist) {
		return nil, notFound(name)
	}
	return file, err
}

func (driver) Stat(ctx context.Context, name string) (storage.FileInfo, error) {
	if match := dataPath.FindStringSubmatch(name); match != nil {
		if blob, ok := viewOf(ctx).store.Stat(match[1]); ok {
			return storage.FileInfoInternal{FileInfoFields: storage.FileInfoFields{Path: name, Size: blob.Size}}, nil
		}
	}
	return nil, notFound(name)
}

func (driver) List(ctx context.Context, dir string) (names []string, err error) {
	v := viewOf(ctx)
	switch {
	case dir == repositoriesRoot:
		for _, repository := range v.repositories() {
			// distribution notices that a page is full only at a repository's own directory.
			names = append(names, path.Join(dir, repository), path.Join(dir, repository, manifestsDir))
		}
	case strings.HasSuffix(dir, manifestsDir+"/tags") && len(v.sources) > 0:
		for _, tag := range v.tags() {
			names = append(names, path.Join(dir, tag))
		}
	default:
		return nil, notFound(dir)
	}
	return names, nil
}

// Walk visits only the directories by which distribution pages through tags and repositories.
func (d driver) Walk(
	ctx context.Context, dir string, visit storage.WalkFn, options ...func(*storage.WalkOptions),
) error {
	var walk storage.WalkOptions
	for _, option := range options {
		option(&walk)
	}
	names, err := d.List(ctx, dir)
	for _, name := range names {
		if strings.TrimSuffix(name, manifestsDir) <= strings.TrimSuffix(walk.StartAfterHint, manifestsDir) {
			continue
		}
		err := visit(storage.FileInfoInternal{FileInfoFields: storage.FileInfoFields{Path: name, IsDir: true}})
		if errors.Is(err, storage.ErrFilledBuffer) {
			break
		}
		if err != nil && !errors.Is(err, storage.ErrSkipDir) {
			return err
		}
	}
	return err
}

func (driver) RedirectURL(*http.Request, string) (string, error) { return "", nil }

func (driver) PutContent(context.Context, string, []byte) error { return errReadOnly }

func (driver) Writer(context.Context, string, bool) (storage.FileWriter, error) {
	return nil, errReadOnly
}

func (driver) Move(context.Context, string, string) error { return errReadOnly }

func (driver) Delete(context.Context, string) error { return errReadOnly }
