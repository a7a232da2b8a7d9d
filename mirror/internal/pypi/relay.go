package pypi

import (
	"archive/zip"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
)

const maxMetadataSize = 16 << 20

// relay is the index that uv sees. Of each version it offers only the wheel that suits the target
// best, so the dependencies that uv follows are those of the very file that is bundled.
type relay struct {
	client       *fetch.Client
	indexes      []string // the first that has a project is its only source, as in uv
	requirements []requirement
	tags         tags
	url          string
	server       *http.Server

	mu       sync.Mutex
	offers   []*offer
	failures map[string]error // by message
}

// offer is a file that uv has been told of.
type offer struct {
	*file
	wheel    wheel
	rank     int
	fits     bool
	download func() (manifests.Blob, error)
}

func startRelay(ctx context.Context, client *fetch.Client, p *plan, indexes []string) (*relay, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	// The relay uses the user's logins, so other users of the machine must not find it.
	prefix := "/" + rand.Text()
	r := &relay{
		client: client, indexes: indexes, requirements: p.requirements, tags: p.tags(),
		url: "http://" + listener.Addr().String() + prefix, failures: map[string]error{},
	}
	routes := http.NewServeMux()
	routes.Handle("GET "+prefix+"/simple/{name}/", r.handler(ctx, r.serveProject))
	routes.Handle("GET "+prefix+"/files/{id}/{name}", r.handler(ctx, r.serveFile))
	r.server = &http.Server{Handler: routes, ReadHeaderTimeout: time.Minute}
	go func() { _ = r.server.Serve(listener) }()
	return r, nil
}

// errUnlisted is an answer that uv can explain better than the relay.
var errUnlisted = errors.New("no index lists it")

func (r *relay) handler(
	ctx context.Context, serve func(context.Context, http.ResponseWriter, *http.Request) error,
) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		switch err := serve(ctx, w, request); {
		case errors.Is(err, errUnlisted):
			http.NotFound(w, request)
		case err != nil:
			r.mu.Lock()
			r.failures[err.Error()] = err
			r.mu.Unlock()
			w.WriteHeader(http.StatusFailedDependency) // which uv does not retry
		}
	}
}

// failure returns what went wrong upstream, of which uv sees only a status.
func (r *relay) failure() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	var failures []error
	for _, message := range slices.Sorted(maps.Keys(r.failures)) {
		failures = append(failures, r.failures[message])
	}
	return errors.Join(failures...)
}

func (r *relay) serveProject(ctx context.Context, w http.ResponseWriter, request *http.Request) error {
	name := normalize(request.PathValue("name"))
	files, err := r.list(ctx, name)
	if err != nil {
		return err
	}
	for _, wanted := range r.requirements {
		if wanted.name == name && len(wanted.hashes) > 0 {
			hasOtherHash := func(f *file) bool { return !slices.Contains(wanted.hashes, f.checksum()) }
			files = slices.DeleteFunc(files, hasOtherHash)
		}
	}
	w.Header().Set("Content-Type", simpleJSON)
	_ = json.NewEncoder(w).Encode(r.offerAll(ctx, files)) // a broken connection is uv's to report
	return nil
}

func (r *relay) offerAll(ctx context.Context, files []*file) page {
	offered := page{Files: []*file{}}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, o := range r.narrow(files) {
		o.download = sync.OnceValues(func() (manifests.Blob, error) { return r.client.File(ctx, o.URL, o.checksum()) })
		hashes := map[string]string{}
		if algorithm, sum, ok := strings.Cut(o.checksum(), ":"); ok {
			hashes[algorithm] = sum
		}
		offered.Files = append(offered.Files, &file{
			Filename: o.Filename, URL: fmt.Sprintf("%s/files/%d/%s", r.url, len(r.offers), url.PathEscape(o.Filename)),
			Hashes: hashes, RequiresPython: o.RequiresPython, Yanked: o.Yanked, HasMetadata: true,
		})
		r.offers = append(r.offers, o)
	}
	return offered
}

func (r *relay) list(ctx context.Context, name string) ([]*file, error) {
	for _, wanted := range r.requirements {
		if wanted.name == name && wanted.wheel != nil {
			return []*file{wanted.wheel}, nil
		}
	}
	for _, index := range r.indexes {
		if files, err := listProject(ctx, r.client, index, name); !errors.Is(err, fetch.ErrNotFound) {
			return files, err
		}
	}
	return nil, errUnlisted
}

// narrow drops the wheels of a version that are not its best. A version with no wheel that fits
// keeps all its files, from which uv explains what is wrong with it.
func (r *relay) narrow(files []*file) []*offer {
	offers := make([]*offer, len(files))
	best := map[string]*offer{}
	for i, f := range files {
		o := &offer{file: f}
		o.wheel, _ = parseWheel(f.Filename)
		o.rank, o.fits = r.tags.rank(o.wheel)
		if other := best[o.wheel.version]; o.fits && (other == nil || o.beats(other)) {
			best[o.wheel.version] = o
		}
		offers[i] = o
	}
	isBeaten := func(o *offer) bool { return best[o.wheel.version] != nil && best[o.wheel.version] != o }
	return slices.DeleteFunc(offers, isBeaten)
}

func (o *offer) beats(other *offer) bool {
	if o.Yanked != other.Yanked {
		return bool(other.Yanked)
	}
	ownBuild := o.wheel.build
	otherBuild := other.wheel.build
	return cmp.Or(
		cmp.Compare(other.rank, o.rank),
		cmp.Compare(len(ownBuild), len(otherBuild)),
		cmp.Compare(ownBuild, otherBuild),
	) > 0
}

func (r *relay) offer(id string) *offer {
	r.mu.Lock()
	defer r.mu.Unlock()
	if i, err := strconv.Atoi(id); err == nil && i >= 0 && i < len(r.offers) {
		return r.offers[i]
	}
	return nil
}

// serveFile sends a wheel's metadata as PEP 658 has it, whether or not upstream does. uv asks for
// the file itself only to hash it, where upstream states no hash.
func (r *relay) serveFile(ctx context.Context, w http.ResponseWriter, request *http.Request) error {
	o := r.offer(request.PathValue("id"))
	if o == nil {
		return errUnlisted
	}
	if strings.HasSuffix(request.PathValue("name"), ".metadata") {
		metadata, err := r.metadata(ctx, o)
		if err == nil {
			_, _ = w.Write(metadata)
		}
		return err
	}
	blob, err := o.download()
	if err == nil {
		http.ServeFile(w, request, r.client.Cache.Path(blob.Digest))
	}
	return err
}

func (r *relay) metadata(ctx context.Context, o *offer) ([]byte, error) {
	if _, cached := r.client.Cache.Stat(o.checksum()); bool(o.HasMetadata) && !cached {
		// Some mirrors pass on the announcement without the file, so a failure is not final.
		if metadata, err := r.client.Bytes(ctx, o.URL+".metadata", maxMetadataSize); err == nil {
			return metadata, nil
		}
	}
	blob, err := o.download()
	if err != nil {
		return nil, err
	}
	metadata, err := readMetadata(r.client.Cache.Path(blob.Digest))
	if err != nil {
		return nil, fmt.Errorf("%s is not a whole wheel: %w", secret.WithoutCredentials(o.URL), err)
	}
	return metadata, nil
}

var metadataPath = regexp.MustCompile(`^[^/]+\.dist-info/METADATA$`)

func readMetadata(path string) ([]byte, error) {
	content, err := zip.OpenReader(path)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	i := slices.IndexFunc(content.File, func(f *zip.File) bool { return metadataPath.MatchString(f.Name) })
	if i < 0 {
		return nil, fmt.Errorf("METADATA: %w", fs.ErrNotExist)
	}
	metadata, err := content.File[i].Open()
	if err != nil {
		return nil, err
	}
	defer metadata.Close()
	return text.ReadAll(metadata, maxMetadataSize)
}

// chosen returns the wheel of each project that uv's answer links to.
func (r *relay) chosen(answer string) map[string]*offer {
	chosen := map[string]*offer{}
	for _, link := range regexp.MustCompile(regexp.QuoteMeta(r.url)+`/files/(\d+)/`).FindAllStringSubmatch(answer, -1) {
		o := r.offer(link[1])
		other := chosen[o.wheel.name]
		isBetter := other == nil || o.fits && (!other.fits || o.beats(other))
		if o.wheel.name != "" && isBetter {
			chosen[o.wheel.name] = o
		}
	}
	return chosen
}
