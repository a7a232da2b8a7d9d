package galaxy

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
)

const (
	maxAnswerSize = 64 << 20 // a version's page lists every file of the collection
	maxPages      = 1000
)

func getJSON[T any](ctx context.Context, s *server, location string) (answer T, err error) {
	header, err := s.header(ctx, location)
	if err != nil {
		return answer, err
	}
	response, err := s.client.Get(ctx, location, header)
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	body, err := text.ReadAll(response.Body, maxAnswerSize)
	if err == nil {
		err = json.Unmarshal(body, &answer)
	}
	if err != nil {
		return answer, fmt.Errorf("%s: not an answer of Galaxy's API: %w", secret.WithoutCredentials(location), err)
	}
	return answer, nil
}

// api returns the URL of the first of these versions that the server has, or "".
func (s *server) api(ctx context.Context, versions ...string) (string, error) {
	s.discover.Do(func() { s.apis, s.apisErr = s.findAPIs(ctx) })
	for _, version := range versions {
		if root := s.apis[version]; root != "" {
			return root, nil
		}
	}
	return "", s.apisErr
}

func (s *server) findAPIs(ctx context.Context) (map[string]string, error) {
	if !isHTTP(s.url) {
		return nil, fmt.Errorf("source %q is neither a URL nor a name in ansible.cfg's server_list", s)
	}
	base := strings.TrimRight(s.url, "/") + "/"
	roots := []string{base, base + "api/"}
	if strings.HasSuffix(base, "/api/") {
		roots = roots[:1]
	} else if base == defaultServer+"/" {
		roots = roots[1:]
	}
	var failure error
	for _, root := range roots {
		answer, err := getJSON[struct {
			Versions map[string]string `json:"available_versions"`
		}](ctx, s, root)
		if len(answer.Versions) > 0 {
			for version, path := range answer.Versions {
				answer.Versions[version] = root + strings.Trim(path, "/") + "/"
			}
			return answer.Versions, nil
		}
		if failure == nil || !errors.Is(err, fetch.ErrNotFound) {
			failure = cmp.Or(err, errors.New("it lists no available_versions"))
		}
	}
	// The cause is kept as text, so that a missing API does not pass for a missing collection.
	return nil, fmt.Errorf("no Galaxy API at %s: %s", s, failure.Error())
}

// follow resolves a link on a page. A mirror's links to itself get upstream's names again.
func (s *server) follow(page, link string) string {
	resolve := func(base string) string {
		if u, err := url.Parse(secret.WithoutCredentials(base)); err == nil {
			u, err = u.Parse(link)
			if err == nil {
				return u.String()
			}
		}
		return link
	}
	served := resolve(s.client.Locate(page))
	for _, prefix := range []string{origin(s.url), strings.TrimRight(s.String(), "/")} {
		if rest, ok := strings.CutPrefix(served, secret.WithoutCredentials(s.client.Locate(prefix))+"/"); ok {
			return prefix + "/" + rest
		}
	}
	return resolve(page)
}

// list returns the items of all pages, in the form of any version of the API.
func list[T any](ctx context.Context, s *server, location string) (items []T, err error) {
	for range maxPages {
		page, err := getJSON[struct {
			Data, Results []T
			Links         struct{ Next string }
			Next          string
			NextLink      string `json:"next_link"`
		}](ctx, s, location)
		if err != nil && items != nil {
			return nil, fmt.Errorf("a list breaks off: %s", err.Error()) // which is not the same as "not found"
		} else if err != nil {
			return nil, err
		}
		items = slices.Concat(items, page.Data, page.Results)
		next := cmp.Or(page.Links.Next, page.NextLink, page.Next)
		if next == "" {
			return items, nil
		}
		location = s.follow(location, next)
	}
	return nil, fmt.Errorf("%s: a list goes on past the limit of %d pages", s, maxPages)
}

// versionsURL is empty for a server that has no collections.
func (s *server) versionsURL(ctx context.Context, collection string) (string, error) {
	root, err := s.api(ctx, "v3", "v2")
	if root == "" {
		return "", err
	}
	return root + "collections/" + strings.Replace(collection, ".", "/", 1) + "/versions/", nil
}

func (s *server) collectionVersions(ctx context.Context, collection string) ([]string, error) {
	location, err := s.versionsURL(ctx, collection)
	if location == "" {
		return nil, err
	}
	query := "?limit=100"
	if s.apis["v3"] == "" {
		query = "?page_size=100"
	}
	items, err := list[struct{ Version string }](ctx, s, location+query)
	if errors.Is(err, fetch.ErrNotFound) {
		return nil, nil
	}
	versions := make([]string, len(items))
	for i, item := range items {
		versions[i] = item.Version
	}
	return versions, err
}

// release is the page of one version of a collection.
type release struct {
	DownloadURL string `json:"download_url"`
	Artifact    struct{ SHA256 string }
	Metadata    struct{ Dependencies map[string]string }
}

func (s *server) collectionRelease(ctx context.Context, collection, version string) (release, error) {
	location, err := s.versionsURL(ctx, collection)
	if err != nil {
		return release{}, err
	}
	location += url.PathEscape(version) + "/"
	r, err := getJSON[release](ctx, s, location)
	if err == nil && r.DownloadURL == "" {
		err = fmt.Errorf("%s gives no download_url", secret.WithoutCredentials(location))
	}
	r.DownloadURL = s.follow(location, r.DownloadURL)
	return r, err
}

type roleVersion struct {
	Name        string
	DownloadURL string `json:"download_url"`
}

// findRole returns the archive of a role's version, or of its latest for "".
func (s *server) findRole(ctx context.Context, api, role, version string) (roleVersion, error) {
	dot := strings.LastIndex(role, ".")
	found, err := getJSON[struct {
		Results []struct {
			ID     json.Number
			User   string `json:"github_user"`
			Repo   string `json:"github_repo"`
			Branch string `json:"github_branch"`
		}
	}](ctx, s, api+"roles/?owner__username="+url.QueryEscape(role[:dot])+"&name="+url.QueryEscape(role[dot+1:]))
	if err != nil {
		return roleVersion{}, err
	}
	if len(found.Results) == 0 {
		return roleVersion{}, fmt.Errorf("%s has no such role; check its spelling", s)
	}
	entry := found.Results[0]
	location := api + "roles/" + entry.ID.String() + "/versions/?page_size=50"
	versions, err := list[roleVersion](ctx, s, location)
	if err != nil {
		return roleVersion{}, err
	}
	chosen, err := chooseRoleVersion(versions, version, cmp.Or(entry.Branch, "master"))
	if chosen.DownloadURL == "" {
		const onGitHub = "https://github.com/%s/%s/archive/%s.tar.gz"
		chosen.DownloadURL = fmt.Sprintf(onGitHub, entry.User, entry.Repo, chosen.Name)
	}
	chosen.DownloadURL = s.follow(location, chosen.DownloadURL)
	return chosen, err
}

func chooseRoleVersion(versions []roleVersion, want, branch string) (roleVersion, error) {
	if len(versions) == 0 {
		return roleVersion{Name: cmp.Or(want, branch)}, nil
	}
	slices.SortStableFunc(versions, func(a, b roleVersion) int { return compareLoose(a.Name, b.Name) })
	latest := versions[len(versions)-1]
	for _, name := range []string{cmp.Or(want, latest.Name), "v" + want, strings.TrimPrefix(want, "v")} {
		if i := slices.IndexFunc(versions, func(v roleVersion) bool { return v.Name == name }); i >= 0 {
			return versions[i], nil
		}
	}
	if want == "master" || want == branch {
		return roleVersion{Name: want}, nil
	}
	return roleVersion{}, fmt.Errorf("there is no version %s; its %d versions run from %s to %s",
		want, len(versions), versions[0].Name, latest.Name)
}
