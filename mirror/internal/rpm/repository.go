package rpm

import (
	"bufio"
	"compress/bzip2"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
	"github.com/spraycan/spraycan/mirror/internal/keyring"
)

const (
	repomdPath       = "repodata/repomd.xml"
	maxRepomdSize    = 4 << 20
	maxUnpackedIndex = 16 << 30
)

// repomd is the index of a repository's indexes.
type repomd struct {
	XMLName  xml.Name     `xml:"repomd"`
	Xmlns    string       `xml:"xmlns,attr"`
	Revision string       `xml:"revision"`
	Data     []repomdData `xml:"data"`
}

type repomdData struct {
	Type     string `xml:"type,attr"`
	Checksum struct {
		Type  string `xml:"type,attr"`
		Value string `xml:",chardata"`
	} `xml:"checksum"`
	Location struct {
		Href string `xml:"href,attr"`
	} `xml:"location"`
	Timestamp string `xml:"timestamp"`
	Size      int64  `xml:"size"`
}

// repository is an upstream repository whose metadata has been checked.
type repository struct {
	client *fetch.Client
	url    string
	keys   keyring.Keyring
	signed bool // whether its keys vouch for repomd.xml
	index  repomd

	packages []*pkg
	modules  []*module
}

// openRepository reads the packages that the target can install, and the modules.
func openRepository(ctx context.Context, client *fetch.Client, keys keyring.Keyring, s source, t target) (*repository, error) {
	r := &repository{client: client, url: s.url, keys: keys}
	if err := r.loadIndex(ctx, s.vault); err != nil {
		return nil, err
	}
	err := r.read(ctx, "primary", func(data io.Reader) (err error) {
		r.packages, err = readPrimary(data)
		return err
	})
	r.packages = slices.DeleteFunc(r.packages, func(p *pkg) bool { return !t.accepts(p.arch) })
	for _, p := range r.packages {
		p.repo = r
	}
	if err == nil && r.find("modules") >= 0 {
		err = r.read(ctx, "modules", func(data io.Reader) (err error) {
			r.modules, err = readModules(data)
			return err
		})
	}
	return r, err
}

func (s source) loadKeys(ctx context.Context, client *fetch.Client, dir string) (keyring.Keyring, error) {
	if len(s.keys) == 0 {
		return nil, fault.Usage.Errorf("repository %s has no `key`; give the file or URL that its .repo file has as gpgkey", s.url)
	}
	keys, err := keyring.Load(ctx, client, dir, s.keys)
	if err != nil || s.fingerprints == nil {
		return keys, err
	}
	if keys = keys.Only(s.fingerprints...); len(keys) == 0 {
		return nil, fault.Mismatch.Errorf("%s is not the distribution's key %s; to trust another, give the node `repos` with that `key`",
			s.keys[0], strings.Join(s.fingerprints, " or "))
	}
	return keys, nil
}

func (r *repository) loadIndex(ctx context.Context, vault string) error {
	response, err := r.client.Get(ctx, r.url+"/"+repomdPath, nil)
	switch {
	case errors.Is(err, fetch.ErrNotFound) && vault != "":
		r.url = vault
		return r.loadIndex(ctx, "")
	case errors.Is(err, fetch.ErrNotFound):
		return fmt.Errorf("%w; a repository's url is its baseurl, the directory that holds repodata", err)
	case err != nil:
		return err
	}
	defer response.Body.Close()
	data, err := text.ReadAll(response.Body, maxRepomdSize)
	if err != nil {
		return fmt.Errorf("%s/%s: %w", r.url, repomdPath, err)
	}
	if err := r.authenticate(ctx, data, isOverTLS(response)); err != nil {
		return err
	}
	if err := xml.Unmarshal(data, &r.index); err != nil {
		return fmt.Errorf("%s/%s: %w", r.url, repomdPath, err)
	}
	return nil
}

// authenticate checks the signature of repomd.xml. Where there is none, TLS has to vouch for the
// metadata, and each package's own signature for its content.
func (r *repository) authenticate(ctx context.Context, index []byte, overTLS bool) error {
	indexURL := r.url + "/" + repomdPath
	signature, err := r.client.Bytes(ctx, indexURL+".asc", maxRepomdSize)
	switch {
	case err == nil:
		if err := r.keys.Verify(index, signature); err != nil {
			return fmt.Errorf("%s: %w; check the repository's `key`, or try again if the mirror is being updated", indexURL, err)
		}
		r.signed = true
	case overTLS && (errors.Is(err, fetch.ErrNotFound) || errors.Is(err, fetch.ErrForbidden)):
		r.client.Log.Warnf("%s does not sign its metadata (%v); trusting HTTPS for that, and checking each package's own signature", r.url, err)
	case errors.Is(err, fetch.ErrNotFound):
		return fault.Mismatch.Errorf("%s has no signature (repomd.xml.asc) and comes over plain HTTP, so nothing vouches for it; use an https URL", indexURL)
	default:
		return err
	}
	return nil
}

// isOverTLS reports whether a response, and every redirect before it, came by HTTPS.
func isOverTLS(response *http.Response) bool {
	return response == nil || response.Request.URL.Scheme == "https" && isOverTLS(response.Request.Response)
}

func (r *repository) find(kind string) int {
	return slices.IndexFunc(r.index.Data, func(d repomdData) bool { return d.Type == kind })
}

// read passes one of the repository's indexes, checked and unpacked, to use.
func (r *repository) read(ctx context.Context, kind string, use func(io.Reader) error) error {
	i := r.find(kind)
	if i < 0 {
		return fmt.Errorf("%s/%s lists no %s index", r.url, repomdPath, kind)
	}
	data := r.index.Data[i]
	address, err := r.resolve("", data.Location.Href)
	if err != nil {
		return err
	}
	blob, err := download(ctx, r.client, address, data.Checksum.Type, data.Checksum.Value)
	if err != nil {
		return err
	}
	err = r.client.Cache.Read(blob, func(packed io.Reader) error {
		unpacked, err := unpack(packed, path.Ext(data.Location.Href))
		if err != nil {
			return err
		}
		defer unpacked.Close()
		return use(io.LimitReader(unpacked, maxUnpackedIndex))
	})
	if err != nil {
		return fmt.Errorf("%s: %w", address, err)
	}
	return nil
}

// resolve returns the URL of a location, which lies under the repository unless it has a base.
func (r *repository) resolve(base, location string) (string, error) {
	if base == "" {
		base = r.url
	}
	root, err := url.Parse(strings.TrimRight(base, "/") + "/")
	if err != nil || root.Host == "" || root.User != nil {
		return "", fmt.Errorf("repository %s: the base URL of %s is malformed", r.url, location)
	}
	return root.ResolveReference(&url.URL{Path: strings.TrimLeft(location, "/")}).String(), nil
}

func unpack(r io.Reader, extension string) (io.ReadCloser, error) {
	switch extension {
	case ".gz":
		return gzip.NewReader(r)
	case ".bz2":
		return io.NopCloser(bzip2.NewReader(r)), nil
	case ".xz":
		unpacked, err := xz.NewReader(bufio.NewReader(r))
		return io.NopCloser(unpacked), err
	case ".zst":
		decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return io.NopCloser(r), nil
}
