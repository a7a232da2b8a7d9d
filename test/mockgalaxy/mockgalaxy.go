// Package mockgalaxy is an Ansible Galaxy on loopback that the real ansible-galaxy installs from.
// It also hosts git repositories and plain files.
package mockgalaxy

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// pageSize is small whatever a client asks for, so that nearly every list has several pages.
const pageSize = 2

type object = map[string]any

// Server is a running Galaxy. Set its fields before the first request.
type Server struct {
	URL string
	// Authorization, if set, is the header that the API and its downloads demand.
	Authorization string
	// V2 serves collections by the older API.
	V2    bool
	Close func()

	t      testing.TB
	gitDir string

	mu          sync.Mutex
	files       map[string][]byte
	collections map[string][]collectionVersion
	roles       []*role
}

type collectionVersion struct {
	version      string
	dependencies map[string]string
	file, sha256 string
}

type role struct {
	name     string
	versions []object
}

// Start returns an empty Galaxy that runs until the test ends.
func Start(t testing.TB) *Server {
	s := &Server{t: t, gitDir: t.TempDir(), files: map[string][]byte{}, collections: map[string][]collectionVersion{}}
	routes := http.NewServeMux()
	for pattern, answer := range map[string]func(*http.Request) object{
		"/api/{$}":                                                  s.root,
		"/api/v1/roles/{$}":                                         s.findRole,
		"/api/v1/roles/{id}/versions/{$}":                           s.roleVersions,
		"/api/{api}/collections/{ns}/{name}/{$}":                    s.collection,
		"/api/{api}/collections/{ns}/{name}/versions/{$}":           s.collectionVersions,
		"/api/{api}/collections/{ns}/{name}/versions/{version}/{$}": s.collectionVersion,
	} {
		routes.Handle(pattern, s.guard(func(w http.ResponseWriter, r *http.Request) {
			body := answer(r)
			if w.Header().Set("Content-Type", "application/json"); body == nil {
				w.WriteHeader(http.StatusNotFound)
				body = object{}
			}
			_ = json.NewEncoder(w).Encode(body)
		}))
	}
	routes.Handle("/download/{name}", s.guard(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, s.URL+"/files/"+r.PathValue("name")+"?signature=expiring", http.StatusFound)
	}))
	routes.HandleFunc("/files/{name...}", s.serveFile)
	routes.HandleFunc("/git/", s.serveGit)
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	s.URL, s.Close = server.URL, server.Close
	return s
}

func (s *Server) guard(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.Authorization != "" && r.Header.Get("Authorization") != s.Authorization {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		next(w, r)
	}
}

// AddFile serves content below /files/, in the place of what was there, and returns its URL.
func (s *Server) AddFile(name string, content []byte) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files[name] = content
	return s.URL + "/files/" + name
}

func (s *Server) serveFile(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	content, ok := s.files[r.PathValue("name")]
	s.mu.Unlock()
	if !ok {
		http.NotFound(w, r)
		return
	}
	_, _ = w.Write(content)
}

// AddCollection publishes a version of "namespace.name", with the content of Collection.
func (s *Server) AddCollection(name, version string, dependencies map[string]string) {
	file, content := strings.Replace(name, ".", "-", 1)+"-"+version+".tar.gz", Collection(name, version, dependencies)
	s.AddFile(file, content)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.collections[name] = append(s.collections[name], collectionVersion{version, orEmpty(dependencies), file, fmt.Sprintf("%x", sha256.Sum256(content))})
}

// AddRole publishes a version of "owner.name" with a download_url.
func (s *Server) AddRole(name, version string, files Files) {
	s.addRoleVersion(name, object{"name": version, "download_url": s.AddFile(name+"-"+version+".tar.gz", files.Archive("top/"))})
}

// AddGitHubRole publishes a role that is only on GitHub, for which /files/github stands in.
func (s *Server) AddGitHubRole(name, version string, files Files) {
	owner, bare, _ := strings.Cut(name, ".")
	s.AddFile(fmt.Sprintf("github/%s/ansible-%s/archive/%s.tar.gz", owner, bare, version), files.Archive("top/"))
	s.addRoleVersion(name, object{"name": version})
}

func (s *Server) addRoleVersion(name string, version object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.roleID(name) < 0 {
		s.roles = append(s.roles, &role{name: name})
	}
	r := s.roles[s.roleID(name)]
	r.versions = append(r.versions, version)
}

func (s *Server) roleID(name string) int {
	return slices.IndexFunc(s.roles, func(r *role) bool { return r.name == name })
}

func (s *Server) root(*http.Request) object {
	if s.V2 {
		return object{"available_versions": object{"v1": "v1/", "v2": "v2/"}}
	}
	return object{"available_versions": object{"v1": "v1/", "v3": "v3/"}}
}

// page returns the items that a request asks for, and the host-relative link to the next ones.
func page(r *http.Request, all []object) (items []object, next any) {
	offset, _ := strconv.Atoi(r.URL.Query().Get("offset"))
	end := min(offset+pageSize, len(all))
	if end < len(all) {
		next = fmt.Sprintf("%s?offset=%d", r.URL.Path, end)
	}
	return all[min(offset, end):end], next
}

func (s *Server) findRole(r *http.Request) object {
	owner, name := r.URL.Query().Get("owner__username"), r.URL.Query().Get("name")
	results := []object{}
	if id := s.roleID(owner + "." + name); id >= 0 {
		results = append(results, object{"id": id + 1, "github_user": owner, "github_repo": "ansible-" + name, "github_branch": "main"})
	}
	return object{"results": results}
}

func (s *Server) roleVersions(r *http.Request) object {
	id, _ := strconv.Atoi(r.PathValue("id"))
	if id < 1 || id > len(s.roles) {
		return nil
	}
	items, next := page(r, s.roles[id-1].versions)
	return object{"results": items, "next_link": next}
}

func (s *Server) versionsOf(r *http.Request) []collectionVersion {
	return s.collections[r.PathValue("ns")+"."+r.PathValue("name")]
}

func (s *Server) collection(r *http.Request) object {
	if s.versionsOf(r) == nil {
		return nil
	}
	return object{"updated_at": strconv.Itoa(len(s.versionsOf(r)))}
}

func (s *Server) collectionVersions(r *http.Request) object {
	var all []object
	for _, v := range s.versionsOf(r) {
		all = append(all, object{"version": v.version})
	}
	items, next := page(r, all)
	switch {
	case all == nil:
		return nil
	case !s.V2:
		return object{"data": items, "links": object{"next": next}}
	case next != nil:
		next = fmt.Sprint(s.URL, next)
	}
	return object{"results": items, "next": next}
}

func (s *Server) collectionVersion(r *http.Request) object {
	for _, v := range s.versionsOf(r) {
		if v.version == r.PathValue("version") {
			return object{
				"href": r.URL.Path, "version": v.version, "download_url": s.URL + "/download/" + v.file,
				"namespace": object{"name": r.PathValue("ns")}, "collection": object{"name": r.PathValue("name")},
				"artifact": object{"sha256": v.sha256}, "metadata": object{"dependencies": v.dependencies},
			}
		}
	}
	return nil
}
