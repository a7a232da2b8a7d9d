// Package pyindex is a Python package index on loopback, with real wheels or made-up ones, and a
// stand-in for the releases of python-build-standalone.
package pyindex

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"
)

// File is a wheel or a source archive.
type File struct {
	Name           string
	Content        []byte
	RequiresPython string
	Yanked         bool
	// Metadata, if set, is announced and served as PEP 658 has it.
	Metadata string
	// SHA256 is the hash that the index states. Add fills it in when it is empty.
	SHA256 string
}

// Index answers below /simple/, /files/ and /standalone/. Set its fields before the first request.
type Index struct {
	// URL is what controller.index takes, and Root the server's own.
	URL, Root string
	// HTMLOnly makes it ignore a request for JSON, as older indexes do.
	HTMLOnly bool
	// NoHashes makes it state none.
	NoHashes bool
	// FilesURL is where links lead in place of /files.
	FilesURL string
	// Login is a "user:password" to demand.
	Login string
	Close func()

	t          testing.TB
	mu         sync.Mutex
	files      []File
	standalone map[string][]byte // by minor version
}

// Start returns an empty index that runs until the test ends.
func Start(t testing.TB) *Index {
	x := &Index{t: t, FilesURL: "../../files", standalone: map[string][]byte{}}
	routes := http.NewServeMux()
	routes.HandleFunc("/simple/{project}/", x.serveProject)
	routes.HandleFunc("/files/{name}", x.serveFile)
	routes.HandleFunc("/standalone/{tag}/{name}", x.serveStandalone)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		x.mu.Lock()
		defer x.mu.Unlock()
		if user, password, _ := r.BasicAuth(); x.Login != "" && x.Login != user+":"+password {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		routes.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	x.URL, x.Root, x.Close = server.URL+"/simple", server.URL, server.Close
	return x
}

// Add publishes files.
func (x *Index) Add(files ...File) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, file := range files {
		if file.SHA256 == "" {
			file.SHA256 = fmt.Sprintf("%x", sha256.Sum256(file.Content))
		}
		x.files = append(x.files, file)
	}
}

var separators = regexp.MustCompile(`[_.]+`)

func (x *Index) serveProject(w http.ResponseWriter, r *http.Request) {
	var entries []map[string]any
	var anchors strings.Builder
	for _, file := range x.files {
		if project, _, _ := strings.Cut(strings.ToLower(file.Name), "-"); separators.ReplaceAllString(project, "-") != r.PathValue("project") {
			continue
		}
		link := x.FilesURL + "/" + file.Name
		entry := map[string]any{"filename": file.Name, "url": link, "hashes": map[string]string{}, "yanked": false, "requires-python": nil}
		if !x.NoHashes {
			entry["hashes"] = map[string]string{"sha256": file.SHA256}
			link += "#sha256=" + file.SHA256
		}
		fmt.Fprintf(&anchors, `<a href="%s"`, link)
		if file.Metadata != "" {
			entry["core-metadata"] = true
			anchors.WriteString(` data-core-metadata="true"`)
		}
		if file.RequiresPython != "" {
			entry["requires-python"] = file.RequiresPython
			fmt.Fprintf(&anchors, ` data-requires-python="%s"`, html.EscapeString(file.RequiresPython))
		}
		if file.Yanked {
			entry["yanked"] = "broken"
			anchors.WriteString(" data-yanked")
		}
		fmt.Fprintf(&anchors, ">%s</a>\n", file.Name)
		entries = append(entries, entry)
	}
	const simpleJSON = "application/vnd.pypi.simple.v1+json"
	switch {
	case entries == nil:
		http.NotFound(w, r)
	case !x.HTMLOnly && strings.Contains(r.Header.Get("Accept"), simpleJSON):
		w.Header().Set("Content-Type", simpleJSON)
		_ = json.NewEncoder(w).Encode(map[string]any{"meta": map[string]string{"api-version": "1.0"}, "name": r.PathValue("project"), "files": entries})
	default:
		fmt.Fprintf(w, "<!DOCTYPE html>\n<html><body>\n%s</body></html>\n", &anchors)
	}
}

func (x *Index) serveFile(w http.ResponseWriter, r *http.Request) {
	for _, file := range x.files {
		if file.Name+".metadata" == r.PathValue("name") && file.Metadata != "" {
			fmt.Fprint(w, file.Metadata)
			return
		}
		if file.Name == r.PathValue("name") {
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(file.Content))
			return
		}
	}
	http.NotFound(w, r)
}
