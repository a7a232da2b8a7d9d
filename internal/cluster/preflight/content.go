package preflight

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/cluster/endpoint"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/overrides"
)

// item is something that nodes will ask an endpoint for: a file of a size, or a manifest of a digest.
type item struct {
	url, digest string
	size        int64
}

var errRefused = errors.New("it refuses the login, or asks for one")

// CheckEndpoints asks each endpoint but the site, from this host, for all that it is to serve of a bundle.
// The report has a row for each, by its URL.
func CheckEndpoints(ctx context.Context, all overrides.Endpoints, b *bundle.Manifest) (report Report) {
	others := all.All()[1:]
	var broken []overrides.Endpoint
	complaints := map[overrides.Endpoint]string{}
	for _, e := range others {
		row := &Node{Host: e.URL, Problems: []string{}, Warnings: []string{}, answered: true}
		report = append(report, row)
		lacking, err := lackingAt(ctx, e, itemsAt(all, e, b))
		switch {
		case errors.Is(err, errRefused):
			complaints[e] = err.Error() + "; name it again with `spraycan env update`, with user= and password-file="
		case err != nil: // Nodes may reach what this host does not, and have been asked.
			row.warnf("what it has could not be checked from here: %.300s", err)
		case len(lacking) > 0:
			row.unbundled = true
			complaints[e] = fmt.Sprintf("%d of the items of bundle %s are missing or differ there, such as %s; "+
				"install or publish the bundle there",
				len(lacking), b.ID(), strings.Join(lacking[:min(3, len(lacking))], ", "))
		}
		if complaints[e] != "" {
			broken = append(broken, e)
		}
	}
	for n, e := range others {
		if complaints[e] != "" && isVital(all, e, broken) {
			report[n].failf("%s", complaints[e])
		} else if complaints[e] != "" {
			report[n].warnf("%s", complaints[e])
		}
	}
	return report
}

// itemsAt returns all that an endpoint is to serve of a bundle.
func itemsAt(all overrides.Endpoints, e overrides.Endpoint, b *bundle.Manifest) (items []item) {
	file := func(name, query string, size int64) {
		address := &url.URL{Path: layout.BundlePath(b.ID(), name), RawQuery: query}
		items = append(items, item{url: e.URL + address.String(), size: size})
	}
	// Any mirror may be the one for files in a later run.
	hasFiles := e == all.ForFiles() || all.Files == nil && slices.Contains(all.Sites, e)
	hasPackages := slices.Contains(all.ForPackages(), e)
	for key, blob := range b.Files {
		if name, query, _ := strings.Cut(key, "?"); hasFiles {
			file(layout.FilesDir+"/"+name, query, blob.Size)
		}
	}
	for name, blob := range b.Paths {
		dir := layout.TopDir(name)
		isChart := dir == layout.ChartsDir
		isPackage := dir == layout.AptDir || dir == layout.RPMDir
		if hasFiles && isChart || hasPackages && isPackage {
			file(name, "", blob.Size)
		}
	}
	if slices.Contains(all.ForImages(), e) {
		items = append(items, imagesAt(all, e, b)...)
	}
	return items
}

func imagesAt(all overrides.Endpoints, e overrides.Endpoint, b *bundle.Manifest) (items []item) {
	scheme, _, _ := strings.Cut(e.URL, "://")
	root := scheme + "://" + strings.Replace(all.ImagePrefix(e, b.ID()), "/", layout.RegistryRoot+"/", 1)
	// A deployment needs no signatures, and a registry may have merged them with its own.
	attached := b.Lock.AttachedDigests()
	for name, repository := range b.Images {
		prefix := root + layout.RepositoryPath(name) + "/manifests/"
		for tag, digest := range repository.Tags {
			items = append(items, item{url: prefix + tag, digest: digest})
		}
		for digest := range repository.Manifests {
			items = append(items, item{url: prefix + digest, digest: digest})
		}
	}
	return slices.DeleteFunc(items, func(it item) bool { return attached[it.digest] })
}

// lackingAt returns the items that are missing or differ. It stops at the first request that fails or is refused.
func lackingAt(ctx context.Context, e overrides.Endpoint, items []item) (lacking []string, err error) {
	client := endpoint.NewClient(e)
	defer client.Close()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(endpoint.Connections)
	var mu sync.Mutex
	for _, wanted := range items {
		group.Go(func() error {
			answer, err := client.Head(ctx, wanted.url)
			wantsToken := strings.HasPrefix(answer.Header.Get("WWW-Authenticate"), "Bearer")
			switch {
			case err != nil:
				return err
			case answer.Status == http.StatusUnauthorized && e.User == "" && wantsToken:
				return errors.New("it asks for a token, which the runtimes get for themselves if the images are public")
			case answer.Status == http.StatusUnauthorized:
				return errRefused
			case !wanted.matches(answer):
				mu.Lock()
				defer mu.Unlock()
				lacking = append(lacking, strings.TrimPrefix(wanted.url, e.URL))
			}
			return nil
		})
	}
	err = group.Wait()
	slices.Sort(lacking)
	return lacking, err
}

func (i item) matches(answer endpoint.Answer) bool {
	if i.digest != "" {
		digest := answer.Header.Get("Docker-Content-Digest")
		return answer.Status == http.StatusOK && (digest == "" || digest == i.digest)
	}
	return answer.Status == http.StatusOK && (answer.Size < 0 || answer.Size == i.size)
}
