package rpm

import (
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

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/mirror/internal/distro"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
	"github.com/spraycan/spraycan/mirror/internal/gaps"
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
	OpenSize  int64  `xml:"open-size,omitempty"`
}

// repository is an upstream repository whose metadata has been checked.
type repository struct {
	client *fetch.Client
	url    string
	keys   keyring.Keyring
	signed bool // whether its keys vouch for repomd.xml
	index  repomd
	// isDefault is set for one of the distribution's own.
	isDefault bool
	// file is set if the repository only stands for one file of the builder's disk.
	file *distro.File

	packages []*pkg
	modules  []*module
}

// openRepository reads the packages that the target can install, and the modules.
func openRepository(
	ctx context.Context, client *fetch.Client, keys keyring.Keyring, s source, t target,
) (*repository, error) {
	r := &repository{client: client, url: s.url, keys: keys, isDefault: s.fingerprints != nil}
	if err := r.loadIndex(ctx, s); err != nil {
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
		return nil, fault.Usage.Errorf(
			"repository %s has no `key`; give the file or URL that its .repo file has as gpgkey", s.url)
	}
	keys, err := keyring.Load(ctx, client, dir, s.keys)
	if err != nil || s.fingerprints == nil {
		return keys, err
	}
	keys = keys.Only(s.fingerprints...)
	if len(keys) == 0 {
		return nil, fault.Mismatch.Errorf(
			"%s is not the distribution's key %s; to trust another, give the node `repos` with that `key`",
			s.keys[0], strings.Join(s.fingerprints, " or "))
	}
	return keys, nil
}

func (r *repository) loadIndex(ctx context.Context, s source) error {
	response, err := r.client.Get(ctx, r.url+"/"+repomdPath, nil)
	switch {
	case errors.Is(err, fetch.ErrNotFound) && s.vault != "" && r.url != s.vault:
		r.url = s.vault
		return r.loadIndex(ctx, s)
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

// authenticate checks the signature of repomd.xml. Where there is none, each package's own
// signature has to vouch for it.
func (r *repository) authenticate(ctx context.Context, index []byte, overTLS bool) error {
	indexURL := r.url + "/" + repomdPath
	signature, err := r.client.Bytes(ctx, indexURL+".asc", maxRepomdSize)
	switch {
	case err == nil:
		if err := r.keys.Verify(index, signature); err != nil {
			return fmt.Errorf("%s: %w; check the repository's `key`, or try again if the mirror is being updated",
				indexURL, err)
		}
		r.signed = true
	case !distro.IsAbsent(err):
		return err
	case overTLS: // TLS vouches for it, as it does for dnf by default.
		r.client.Log.Printf("%s does not sign its metadata, so each package's own signature is checked now", r.url)
	case r.isDefault: // The distribution signs it, so someone has taken the signature away.
		const cure = "use an https mirror, " +
			"or to rely on each package's own signature give the node `repos` with a `key`"
		return fault.Mismatch.Errorf("%s has lost its signature (repomd.xml.asc) and comes over plain HTTP; %s",
			indexURL, cure)
	default:
		r.client.Gaps.Add(gaps.UnsignedRepository.About(secret.Redact(r.url)))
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
	if data.OpenSize > maxUnpackedIndex {
		return fmt.Errorf("%s: %w", address, distro.TooLarge(maxUnpackedIndex))
	}
	blob, err := download(ctx, r.client, address, data.Checksum.Type, data.Checksum.Value)
	if err != nil {
		return err
	}
	if err := distro.ReadIndex(r.client.Cache, blob, path.Ext(data.Location.Href), maxUnpackedIndex, use); err != nil {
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
