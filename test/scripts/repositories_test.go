package scripts

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/spraycan/spraycan/test/debian"
	"github.com/spraycan/spraycan/test/mockgalaxy"
)

func init() {
	register(map[string]command{
		"galaxy-role": {run: (*script).galaxyRole, minArgs: 2},
		"debian-repo": {run: (*script).debianRepo, minArgs: 1},
		"apt-update":  {run: (*script).aptUpdate, minArgs: 2, negatable: true},
	})
}

func (s *script) galaxyRole(args []string) {
	name := args[0]
	archive := mockgalaxy.Role(name).With(s.filesIn(args[1])).Archive(name + "/")
	s.Setenv("ROLE_URL", mockgalaxy.Start(s.t).AddFile(name+".tar.gz", archive))
}

func (s *script) debianRepo(packages []string) {
	dir, _ := debian.Vendor(s.t, "bookworm", packages...)
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	s.Defer(server.Close)
	s.Setenv("REPO_URL", server.URL)
	s.Setenv("REPO_DIR", dir)
}

func (s *script) aptUpdate(args []string) {
	s.Check(os.RemoveAll(s.MkAbs("apt-node")))
	node, err := debian.NewApt(s.MkAbs("apt-node"), "amd64")
	s.Check(err)
	s.Check(node.Write("etc/apt/sources.list", fmt.Sprintf("deb [signed-by=%s] %s ./\n", s.MkAbs(args[1]), args[0])))
	_, err = node.Get("update", "--error-on=any", "-o", "Acquire::http::Proxy=DIRECT")
	if err != nil {
		fmt.Fprintln(s.Stderr(), err)
	}
	s.expect(err == nil, "apt-get update succeeds")
}
