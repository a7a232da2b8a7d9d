package pypi

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"

	"golang.org/x/net/html"

	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
)

const (
	simpleJSON  = "application/vnd.pypi.simple.v1+json"
	maxPageSize = 128 << 20
)

// file is an entry of a project's page, as PEP 691 has it.
type file struct {
	Filename       string            `json:"filename"`
	URL            string            `json:"url,omitempty"`
	Hashes         map[string]string `json:"hashes,omitzero"`
	RequiresPython string            `json:"requires-python,omitempty"`
	Yanked         flag              `json:"yanked,omitempty"`
	HasMetadata    flag              `json:"core-metadata,omitempty"`
}

type page struct {
	Files []*file `json:"files"`
}

// flag is a field that an index sets either to true or to details.
type flag bool

func (f *flag) UnmarshalJSON(data []byte) error {
	*f = string(data) != "false" && string(data) != "null"
	return nil
}

// fileAt describes the file that a link names, with the hash in its fragment.
func fileAt(link string) *file {
	link, fragment, _ := strings.Cut(link, "#")
	f := &file{URL: link, Hashes: map[string]string{}}
	if u, err := url.Parse(link); err == nil {
		f.Filename = path.Base(u.Path)
	}
	if algorithm, sum, ok := strings.Cut(fragment, "="); ok {
		f.Hashes[algorithm] = sum
	}
	return f
}

// checksum is empty when the index states none that is worth checking.
func (f *file) checksum() string {
	for _, algorithm := range []string{"sha256", "sha512"} {
		if sum := f.Hashes[algorithm]; sum != "" {
			return algorithm + ":" + strings.ToLower(sum)
		}
	}
	return ""
}

// listProject returns the files that an index has of a project, with absolute URLs.
func listProject(ctx context.Context, client *fetch.Client, index, name string) ([]*file, error) {
	location := strings.TrimRight(index, "/") + "/" + name + "/"
	response, err := client.Get(ctx, location, http.Header{"Accept": {simpleJSON + ", text/html;q=0.1"}})
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var listed page
	body, err := text.ReadAll(response.Body, maxPageSize)
	if err == nil && strings.Contains(response.Header.Get("Content-Type"), "json") {
		err = json.Unmarshal(body, &listed)
	} else {
		listed.Files = parseLinks(body)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", secret.WithoutCredentials(location), err)
	}
	var files []*file
	for _, f := range listed.Files {
		if f != nil {
			f.URL = upstreamURL(client, location, response.Request.URL, f.URL)
			files = append(files, f)
		}
	}
	return files, nil
}

// upstreamURL resolves a link of the page that was asked for at location and came from served.
// It keeps upstream's own name for the file where that leads to the same place.
func upstreamURL(client *fetch.Client, location string, served *url.URL, link string) string {
	actual, err := served.Parse(link)
	if err != nil {
		return link
	}
	actual.Fragment = ""
	if actual.User == nil && actual.Scheme == served.Scheme && actual.Host == served.Host {
		actual.User = served.User
	}
	if asked, err := url.Parse(location); err == nil {
		if original, err := asked.Parse(link); err == nil && client.Locate(original.String()) == actual.String() {
			return original.String()
		}
	}
	return actual.String()
}

// parseLinks reads a project's page as PEP 503 has it.
func parseLinks(body []byte) []*file {
	var files []*file
	for tokens := html.NewTokenizer(bytes.NewReader(body)); tokens.Next() != html.ErrorToken; {
		token := tokens.Token()
		attributes := map[string]string{}
		for _, attribute := range token.Attr {
			attributes[attribute.Key] = attribute.Val
		}
		if token.Data != "a" || attributes["href"] == "" {
			continue
		}
		f := fileAt(attributes["href"])
		_, yanked := attributes["data-yanked"]
		metadata := attributes["data-core-metadata"]
		f.RequiresPython = attributes["data-requires-python"]
		f.Yanked = flag(yanked)
		f.HasMetadata = metadata != "" && metadata != "false"
		files = append(files, f)
	}
	return files
}
