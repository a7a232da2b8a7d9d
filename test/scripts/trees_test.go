package scripts

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"

	"github.com/spraycan/spraycan/test/need"
)

func init() {
	register(map[string]command{
		"copy-dir":       {run: (*script).copyDir, minArgs: 2},
		"collection":     {run: (*script).collection, minArgs: 1},
		"commit-all":     {run: (*script).commitAll, minArgs: 1},
		"serve-dir":      {run: (*script).serveDir, minArgs: 2},
		"github-archive": {run: (*script).githubArchive, minArgs: 3},
		"manual-page":    {run: (*script).manualPage, minArgs: 1},
		"trees1":         {run: (*script).trees1},
	})
}

func (s *script) copyDir(args []string) {
	s.Check(os.CopyFS(s.MkAbs(args[1]), os.DirFS(s.MkAbs(args[0]))))
}

func (s *script) collection(args []string) {
	dir := args[0]
	s.writeFile(dir+"/galaxy.yml", "{namespace: acme, name: ops, version: 1.0.0, readme: README.md, authors: [me]}")
	s.writeFile(dir+"/roles/web/tasks/main.yml", "[]")
	s.writeFile("requirements.yml", "collections: [{name: "+dir+", type: dir}]")
}

func (s *script) commitAll(dirs []string) {
	git := need.Tool(s.t, "git")
	for _, dir := range dirs {
		options := []string{"-C", dir, "-c", "user.name=test", "-c", "user.email=test@example.org"}
		for _, args := range [][]string{{"init"}, {"add", "."}, {"commit", "-m", "all"}, {"update-server-info"}} {
			s.run(0, git, slices.Concat(options, args)...)
		}
	}
}

func (s *script) serveDir(args []string) {
	server := httptest.NewServer(http.FileServer(http.Dir(s.MkAbs(args[1]))))
	s.Defer(server.Close)
	s.Setenv(args[0], server.URL)
}

func (s *script) trees1([]string) { s.Check(os.CopyFS(s.user.Dir, os.DirFS("trees1"))) }

func (s *script) githubArchive(args []string) {
	top := args[1]
	s.copyDir([]string{"kubespray", top + "/" + top})
	var out bytes.Buffer
	zipped, err := gzip.NewWriterLevel(&out, s.number(args[2]))
	s.Check(err)
	files := tar.NewWriter(zipped)
	comment := &tar.Header{Typeflag: tar.TypeXGlobalHeader, PAXRecords: map[string]string{"comment": top}}
	s.Check(files.WriteHeader(comment))
	s.Check(files.AddFS(os.DirFS(s.MkAbs(top))))
	s.Check(files.Close())
	s.Check(zipped.Close())
	s.writeFile(args[0], out.String())
}

func (s *script) manualPage(args []string) {
	page, err := os.ReadFile("../../docs/" + args[0])
	s.Check(err)
	fmt.Fprint(s.Stdout(), string(page))
}
