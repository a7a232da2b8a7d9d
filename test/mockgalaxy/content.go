package mockgalaxy

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/need"
)

// Files maps paths to contents.
type Files map[string]string

// Role returns a role that prints "ran <label>". Each dependency is an item of YAML.
func Role(label string, dependencies ...string) Files {
	return Files{
		"meta/main.yml":  "dependencies: [" + strings.Join(dependencies, ", ") + "]\n",
		"tasks/main.yml": "- debug: {msg: ran " + label + "}\n",
	}
}

// Source returns a collection as its author has it. Its role "hello" prints "ran <name> <version>".
func Source(name, version string, dependencies map[string]string) Files {
	files := Role(name + " " + version).Under("roles/hello/")
	info := collectionInfo(name, version, dependencies)
	info["readme"], info["authors"], info["build_ignore"] = "README.md", []string{"test"}, []string{"*.draft"}
	files["galaxy.yml"], files["README.md"], files["docs/notes.draft"] = toJSON(info), name, "left out"
	return files
}

// Collection returns a built collection, with the role of Source.
func Collection(name, version string, dependencies map[string]string) []byte {
	files := Role(name + " " + version).Under("roles/hello/")
	describe := func(name string) object {
		return object{"name": name, "ftype": "file", "chksum_type": "sha256", "chksum_sha256": fmt.Sprintf("%x", sha256.Sum256([]byte(files[name])))}
	}
	var listed []object
	for _, name := range slices.Sorted(maps.Keys(files)) {
		listed = append(listed, describe(name))
	}
	files["FILES.json"] = toJSON(object{"files": listed, "format": 1})
	files["MANIFEST.json"] = toJSON(object{"collection_info": collectionInfo(name, version, dependencies), "file_manifest_file": describe("FILES.json"), "format": 1})
	return files.Archive("")
}

func collectionInfo(name, version string, dependencies map[string]string) object {
	namespace, bare, _ := strings.Cut(name, ".")
	return object{"namespace": namespace, "name": bare, "version": version, "dependencies": orEmpty(dependencies)}
}

func orEmpty(dependencies map[string]string) map[string]string {
	if dependencies == nil {
		return map[string]string{}
	}
	return dependencies
}

func toJSON(value object) string {
	data, _ := json.Marshal(value) // it holds only strings and numbers
	return string(data)
}

// Under returns the files with a prefix to their paths.
func (f Files) Under(prefix string) Files {
	moved := Files{}
	for name, content := range f {
		moved[prefix+name] = content
	}
	return moved
}

// With returns the files together with others.
func (f Files) With(others Files) Files {
	all := maps.Clone(f)
	maps.Copy(all, others)
	return all
}

// Archive returns a tar.gz of the files under a prefix.
func (f Files) Archive(prefix string) []byte {
	var content bytes.Buffer // which takes any write
	zipped := gzip.NewWriter(&content)
	out := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		_ = out.WriteHeader(&tar.Header{Name: prefix + name, Mode: 0o644, Size: int64(len(f[name]))})
		_, _ = out.Write([]byte(f[name]))
	}
	_, _ = out.Close(), zipped.Close()
	return content.Bytes()
}

// Write writes the files below dir.
func (f Files) Write(t testing.TB, dir string) {
	t.Helper()
	for name, content := range f.Under(dir + "/") {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
		require.NoError(t, os.WriteFile(name, []byte(content), 0o644))
	}
}

// Commit adds files to a repository, which it makes if need be, tags them, and returns its URL.
func (s *Server) Commit(repository, tag string, files Files) string {
	s.t.Helper()
	dir := filepath.Join(s.gitDir, repository+".git")
	files.Write(s.t, dir)
	for _, args := range [][]string{{"init", "--quiet"}, {"add", "."}, {"commit", "--quiet", "--message", tag}, {"tag", tag}} {
		git := exec.Command(need.Tool(s.t, "git"), append([]string{"-c", "user.name=test", "-c", "user.email=test@example.org"}, args...)...)
		git.Dir, git.Env = dir, []string{"GIT_CONFIG_NOSYSTEM=1"}
		out, err := git.CombinedOutput()
		require.NoError(s.t, err, "%s", out)
	}
	return s.URL + "/git/" + repository + ".git"
}

func (s *Server) serveGit(w http.ResponseWriter, r *http.Request) {
	git, _ := exec.LookPath("git") // Commit has found it
	backend := cgi.Handler{Path: git, Args: []string{"http-backend"}, Root: "/git", Env: []string{"GIT_PROJECT_ROOT=" + s.gitDir, "GIT_HTTP_EXPORT_ALL=1"}}
	backend.ServeHTTP(w, r)
}
