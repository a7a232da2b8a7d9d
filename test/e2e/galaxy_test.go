package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/cluster/controller"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/test/harness"
	"github.com/spraycan/spraycan/test/mockgalaxy"
	"github.com/spraycan/spraycan/test/need"
)

// prepareTools sets up the controller of the bundle "prod" in the user's site.
func prepareTools(u *harness.User) (*controller.Tools, error) {
	installed, err := site.Open(u.Path("site"))
	if err != nil {
		return nil, err
	}
	prod, err := installed.Find("prod")
	if err != nil {
		return nil, err
	}
	return controller.Prepare(u.T.Context(), prod.Manifest, installed.Store(), installed.ToolsDir(), nil)
}

// useTools makes the user's commands find the tools.
func useTools(u *harness.User, tools *controller.Tools) {
	var err error
	u.Env, err = tools.Environ(u.Environ(), u.Dir)
	require.NoError(u.T, err)
}

// galaxyContent maps each file below a directory of roles or collections to its checksum, without
// the notes that an installer or a build adds.
func galaxyContent(t *testing.T, dir string) map[string]string {
	dir, err := filepath.EvalSymlinks(dir)
	require.NoError(t, err)
	notes := regexp.MustCompile(`\.galaxy_install_info$|\.info(/|$)|/via/git/(MANIFEST\.json|FILES\.json|docs)$`)
	content := map[string]string{}
	for path, sum := range contentsOf(t, dir) {
		if !notes.MatchString(path) {
			content[strings.TrimPrefix(path, dir)] = sum
		}
	}
	return content
}

func publishGalaxy(t *testing.T) (galaxy *mockgalaxy.Server, requirements string) {
	galaxy = mockgalaxy.Start(t)
	for _, version := range []string{"1.0.0", "1.2.0", "2.0.0", "1.9.0", "1.10.0", "3.0.0-rc1"} {
		galaxy.AddCollection("acme.top", version, map[string]string{"acme.middle": ">=1.0.0,<2.0.0"})
		galaxy.AddCollection("acme.middle", version, map[string]string{"acme.bottom": "<" + version})
		galaxy.AddCollection("acme.bottom", version, nil)
	}
	for _, version := range []string{"1.2", "1.9", "1.10"} {
		galaxy.AddRole("acme.web", version, mockgalaxy.Role("web "+version, "{role: acme.base, version: '1.9'}"))
		galaxy.AddRole("acme.base", version, mockgalaxy.Role("base "+version).With(mockgalaxy.Files{"meta/requirements.yml": "- acme.deep"}))
		galaxy.AddRole("acme.deep", version, mockgalaxy.Role("deep "+version))
	}
	role := galaxy.Commit("role", "v1", mockgalaxy.Role("git v1"))
	galaxy.Commit("role", "v2", mockgalaxy.Role("git v2"))
	return galaxy, fmt.Sprintf(`roles:
  - acme.web
  - {src: "git+%s", version: v1, name: cloned}
  - {src: "%s", name: etcd}
collections:
  - acme.top
  - {name: "%s", type: git}
  - %s
`, role, galaxy.AddFile("role.tar.gz", mockgalaxy.Role("a namesake").Archive("role/")),
		galaxy.Commit("collection", "v1", mockgalaxy.Source("via.git", "0.1.0", map[string]string{"acme.bottom": "*"})),
		galaxy.AddFile("via-url-1.0.0.tar.gz", mockgalaxy.Collection("via.url", "1.0.0", nil)))
}

func TestGalaxyContentIsWhatAnsibleGalaxyInstallsAndWorksOffline(t *testing.T) {
	t.Parallel()
	need.Tool(t, "ansible-galaxy")
	galaxy, requirements := publishGalaxy(t)
	u := harness.New(t)
	u.Write("galaxy.yml", requirements)
	install := func(into string, args ...string) {
		args = append([]string{"ANSIBLE_ROLES_PATH=" + u.Path(into+"/roles"), "ANSIBLE_COLLECTIONS_PATH=" + u.Path(into+"/collections")}, args...)
		u.Expect(0, "env", append([]string{"LC_ALL=C.UTF-8", "ANSIBLE_GALAXY_SERVER=" + galaxy.URL}, args...)...)
	}
	install("online", "ansible-galaxy", "install", "-r", "galaxy.yml")

	bundle := u.Build("name: prod\ngalaxy: galaxy.yml\nupstreams: {'https://galaxy.ansible.com': '" + galaxy.URL + "'}\n")
	require.NoError(t, os.RemoveAll(u.Path("cache")))
	u.Run("build", "--locked", "--key", u.Key, "-o", "again.tar")
	assert.True(t, u.Read("bundle.tar") == u.Read("again.tar"), "a cold cache gives the same bundle")
	galaxy.Close()

	served := u.Serve(bundle)
	tools, err := prepareTools(u)
	require.NoError(t, err)
	assert.Empty(t, tools.Bin)
	assert.Equal(t, galaxyContent(t, u.Path("online/roles")), galaxyContent(t, tools.Roles))
	assert.Equal(t, galaxyContent(t, u.Path("online/collections")), galaxyContent(t, tools.Collections))

	_, list := served.Get("/bundles/prod/1/galaxy/requirements.yml")
	u.Write("copy/requirements.yml", list)
	for _, path := range regexp.MustCompile(`(roles|collections)/[^"]+`).FindAllString(list, -1) {
		status, content := served.Get("/bundles/prod/1/galaxy/" + path)
		require.Equal(t, http.StatusOK, status)
		u.Write("copy/"+path, content)
	}
	install("copy/installed", "sh", "-c", "cd copy && ansible-galaxy install -r requirements.yml")
	assert.Equal(t, galaxyContent(t, tools.Roles), galaxyContent(t, u.Path("copy/installed/roles")))
	assert.Equal(t, galaxyContent(t, tools.Collections), galaxyContent(t, u.Path("copy/installed/collections")))

	u.Write("ansible.cfg", "[defaults]\nroles_path = roles:$VIRTUAL_ENV/usr/local/share/kubespray/roles\n")
	mockgalaxy.Role("kubespray's own").Write(t, u.Path("roles/etcd"))
	u.Write("playbooks/use.yml", `- hosts: localhost
  gather_facts: false
  roles: [etcd, acme.web, acme.deep, cloned, acme.top.hello, acme.middle.hello, acme.bottom.hello, via.git.hello, via.url.hello]
`)
	useTools(u, tools)
	var ran []string
	for _, match := range regexp.MustCompile(`"ran (.*)"`).FindAllStringSubmatch(u.Expect(0, "env", "LC_ALL=C.UTF-8", "ansible-playbook", "playbooks/use.yml").Stdout, -1) {
		ran = append(ran, match[1])
	}
	assert.Equal(t, []string{
		"kubespray's own", "base 1.9", "web 1.10", "deep 1.10", "git v1",
		"acme.top 2.0.0", "acme.middle 1.10.0", "acme.bottom 1.9.0", "via.git 0.1.0", "via.url 1.0.0",
	}, ran)
}
