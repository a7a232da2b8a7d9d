package galaxy

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/internal/ui"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
	"github.com/spraycan/spraycan/test/loopback"
	"github.com/spraycan/spraycan/test/mockgalaxy"
	"github.com/spraycan/spraycan/test/need"
)

type (
	files = mockgalaxy.Files
	deps  = map[string]string
)

type builder struct {
	gaps gap.Collector
	*mockgalaxy.Server
	t         *testing.T
	dir, file string
	upstreams map[string]string
	log       strings.Builder
}

// newBuilder reaches the mock in the place of Galaxy and GitHub, and a dead proxy for all else.
func newBuilder(t *testing.T) *builder {
	b := &builder{Server: mockgalaxy.Start(t), t: t, dir: t.TempDir()}
	b.file = filepath.Join(b.dir, "requirements.yml")
	b.upstreams = map[string]string{defaultServer: b.URL, "https://github.com": b.URL + "/files/github"}
	loopback.Only(t)
	b.write(".ansible.cfg", "") // Otherwise the servers of /etc/ansible would count.
	for name, value := range map[string]string{"HOME": b.dir, "ANSIBLE_CONFIG": "", "ANSIBLE_GALAXY_SERVER": "", "ANSIBLE_GALAXY_SERVER_LIST": ""} {
		t.Setenv(name, value)
	}
	return b
}

func (b *builder) client() *fetch.Client {
	client, err := fetch.New(store.New(b.t.TempDir()), b.upstreams, ui.NewLog(&b.log))
	require.NoError(b.t, err)
	client.Gaps = &b.gaps
	return client
}

func (b *builder) write(name, content string) { files{name: content}.Write(b.t, b.dir) }

func (b *builder) try(requirements string) ([]manifests.Artifact, error) {
	b.write("requirements.yml", requirements)
	return anyDisk().Lock(b.t.Context(), b.client(), b.file)
}

// lock returns "name version" of each artifact, having fetched it again into a cold cache.
func (b *builder) lock(requirements string) (locked []string) {
	b.t.Helper()
	artifacts, err := b.try(requirements)
	require.NoError(b.t, err)
	assert.NotRegexp(b.t, "secret|signature|"+b.dir, string((&manifests.Lock{Artifacts: artifacts}).Marshal()))
	cold := b.client()
	for _, artifact := range artifacts {
		require.NoError(b.t, anyDisk().Fetch(b.t.Context(), cold, b.file, artifact))
		assert.True(b.t, cold.Cache.Has(artifact.Blob))
		locked = append(locked, strings.TrimSpace(artifact.Name+" "+artifact.Version))
	}
	return locked
}

func (b *builder) plan(requirements string) []manifests.Need {
	b.t.Helper()
	b.write("requirements.yml", requirements)
	needs, err := anyDisk().Plan(b.file)
	require.NoError(b.t, err)
	return needs
}

func TestKuDsRequirements(t *testing.T) {
	requirements, err := os.ReadFile(need.Shared(t, "addons/kud/galaxy-requirements.yml"))
	require.NoError(t, err)
	b := newBuilder(t)
	for _, version := range []string{"3.0.0", "2.6.0", "2.5.2"} {
		b.AddGitHubRole("geerlingguy.docker", version, mockgalaxy.Role(version))
	}
	b.AddGitHubRole("andrewrothstein.kubernetes-helm", "v2.0.7", mockgalaxy.Role("helm", "{role: owner.unarchive, version: v1.0.0, a_variable: [1]}"))
	b.AddRole("owner.unarchive", "v1.0.0", mockgalaxy.Role("unarchive"))
	assert.Equal(t, []string{"andrewrothstein.kubernetes-helm v2.0.7", "geerlingguy.docker 2.5.2", "owner.unarchive v1.0.0"}, b.lock(string(requirements)))
}

func TestEveryFormOfRole(t *testing.T) {
	b := newBuilder(t)
	for _, version := range []string{"1.1", "1.10", "1.9"} {
		b.AddRole("a.b", version, mockgalaxy.Role(version))
	}
	repository := b.Commit("repo", "v1", mockgalaxy.Role("old"))
	b.Commit("repo", "v2", mockgalaxy.Role("new", "a.b"))
	b.AddFile("c++.tar.gz", mockgalaxy.Role("url").With(mockgalaxy.Role("test").Under("tests/inner/")).Archive("deep/down/"))
	b.write("local.tar.gz", string(mockgalaxy.Role("local").Archive("")))
	b.write("more.yml", "- a.b,1.9\n")
	b.upstreams["https://github.com/owner"] = b.URL + "/git"
	for requirements, want := range map[string][]string{
		"- a.b":          {"a.b 1.10"},
		"- a.b,1.1,mine": {"mine 1.1"},
		"\ufeff---\r\nroles:\r\n- name: a.b\r\n  version: 1.10\r\ncollections:\r\n": {"a.b 1.10"},
		"- {src: a.b, version: v1.9}":                                   {"a.b 1.9"},
		"- {role: a.b, version: ~}":                                     {"a.b 1.10"},
		"- include: more.yml":                                           {"a.b 1.9"},
		"- src: local.tar.gz":                                           {"local"},
		"- " + b.URL + "/files/c++.tar.gz":                              {"c++"},
		"- git+" + repository + ",v1":                                   {"repo v1"},
		"- name: git+" + repository:                                     {"repo", "a.b 1.10"},
		"- {src: 'https://github.com/owner/repo.git', version: v1}":     {"repo v1"},
		"- {src: '" + repository + "', scm: git, version: v1, name: x}": {"x v1"},
		"# nothing yet":                                                 nil,
	} {
		assert.Equal(t, want, b.lock(requirements), requirements)
	}
}

func TestRolesThatAreLeftOutAreNamed(t *testing.T) {
	b := newBuilder(t)
	b.AddRole("a.top", "1", mockgalaxy.Role("top", "common", "'a.base,2'", "a.top").With(files{"meta/requirements.yml": "- a.side"}))
	for _, name := range []string{"a.base", "a.side"} {
		b.AddRole(name, "1", mockgalaxy.Role(name))
		b.AddRole(name, "2", mockgalaxy.Role(name))
	}
	assert.Equal(t, []string{"a.top 1", "a.base 1", "a.side 2"}, b.lock("- a.top\n- a.base,1"))
	found := b.gaps.Take()
	assert.Len(t, found, 2)
	assert.True(t, found.Has("role-source:common"))
	assert.True(t, found.Has("role-version:a.base,2"))

	// The version that is asked for is the newest, and the file gives the other role its source.
	b.lock("- a.top\n- a.base\n- a.side,1,common")
	assert.Empty(t, b.gaps.Take())
}

func TestEveryFormOfCollection(t *testing.T) {
	b := newBuilder(t)
	for _, version := range []string{"1.0.0", "1.10.0", "2.0.0", "1.9.0", "3.0.0-rc.1"} {
		b.AddCollection("a.b", version, nil)
	}
	b.AddCollection("a.unripe", "0.1.0-dev", nil)
	other := mockgalaxy.Start(t)
	other.V2 = true
	for _, version := range []string{"0.1.0", "0.2.0", "0.3.0"} {
		other.AddCollection("a.b", version, nil)
	}
	several := mockgalaxy.Source("g.one", "1.0.0", nil).Under("ns/one/").With(mockgalaxy.Source("g.two", "2.0.0", deps{"g.one": "*"}).Under("ns/two/"))
	several.Write(t, b.dir)
	monorepo := b.Commit("several", "v1", several)
	repository := b.Commit("one", "v1", mockgalaxy.Source("a.b", "0.0.1", nil))
	b.Commit("one", "v2", mockgalaxy.Source("a.b", "0.0.2", deps{"git+" + monorepo + "#/ns/one": "v1"}))
	built := mockgalaxy.Collection("u.v", "1.0.0", deps{"a.b": "<1.9"})
	b.write("built.tar.gz", string(built))
	for requirements, want := range map[string][]string{
		"a.b":      {"a.b 2.0.0"},
		"a.unripe": {"a.unripe 0.1.0-dev"},
		"'a.b:<2'": {"a.b 1.10.0"},
		"{name: a.b, version: '>=1.0.0, <2.0.0,!=1.10.0'}":          {"a.b 1.9.0"},
		"{name: a.b, version: 3.0.0-rc.1}":                          {"a.b 3.0.0-rc.1"},
		"{name: a.b, source: '" + other.URL + "'}":                  {"a.b 0.3.0"},
		"'" + b.AddFile("u.tar.gz", built) + "'":                    {"a.b 1.0.0", "u.v 1.0.0"},
		"./built.tar.gz":                                            {"a.b 1.0.0", "u.v 1.0.0"},
		"{source: ./ns/one/, type: dir}":                            {"g.one 1.0.0"},
		"{name: ns, type: subdirs}":                                 {"g.one 1.0.0", "g.two 2.0.0"},
		"'git+" + monorepo + "#/ns/,v1'":                            {"g.one 1.0.0", "g.two 2.0.0"},
		"{name: '" + repository + "', type: git, version: v1}, a.b": {"a.b 0.0.1"},
		"{name: a.b, source: '" + repository + "', type: git}":      {"a.b 0.0.2", "g.one 1.0.0"},
	} {
		assert.Equal(t, want, b.lock("collections: ["+requirements+"]"), requirements)
	}
}

func TestServersAndLoginsComeFromAnsiblesSettings(t *testing.T) {
	b := newBuilder(t)
	b.Authorization = "Token secret"
	b.AddCollection("a.b", "1.0.0", deps{"c.d": "*"})
	hub := mockgalaxy.Start(t)
	hub.Authorization = "Bearer short-lived"
	hub.AddCollection("c.d", "2.0.0", nil)
	hub.AddCollection("a.b", "1.0.0", nil)
	sso := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.PostFormValue("refresh_token") == "secret" {
			fmt.Fprint(w, `{"access_token": "short-lived"}`)
		}
	}))
	defer sso.Close()
	b.write("ansible.cfg", fmt.Sprintf("[galaxy]\nserver_list = own,\n  hub\n[galaxy_server.own]\nurl=%s/api/\n[galaxy_server.hub]\nurl: %s ; why\nauth_url = %s\ntoken = secret\n", b.URL, hub.URL, sso.URL))
	_, err := b.try("collections: [a.b]")
	assert.ErrorContains(t, err, "401 Unauthorized")

	t.Setenv("ANSIBLE_GALAXY_SERVER_OWN_TOKEN", "secret")
	assert.Equal(t, []string{"a.b 1.0.0", "c.d 2.0.0"}, b.lock("collections: [a.b]"))
	assert.Equal(t, []string{"a.b 1.0.0"}, b.lock("collections: [{name: a.b, source: hub}]"))

	private := mockgalaxy.Start(t)
	private.Authorization = "Basic bWU6c2VjcmV0"
	private.AddCollection("e.f", "1.0.0", nil)
	assert.Equal(t, []string{"e.f 1.0.0"}, b.lock("collections: [{name: e.f, source: '"+strings.Replace(private.URL, "://", "://me:secret@", 1)+"'}]"))
}

func TestAServiceAccountSignsInToAutomationHub(t *testing.T) {
	b := newBuilder(t)
	b.Authorization = "Bearer short-lived"
	b.AddCollection("a.b", "1.0.0", nil)
	sso := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		const want = "client_id=robot&client_secret=s%26cret&grant_type=client_credentials&scope=api.console"
		if r.ParseForm() == nil && r.PostForm.Encode() == want {
			fmt.Fprint(w, `{"access_token": "short-lived"}`)
		}
	}))
	defer sso.Close()
	const config = "[galaxy]\nserver_list = hub\n[galaxy_server.hub]\nurl = %s\nauth_url = %s\nclient_id = robot\n"
	b.write("ansible.cfg", fmt.Sprintf(config, b.URL, sso.URL)+"client_secret = old\n")
	_, err := b.try("collections: [a.b]")
	assert.ErrorContains(t, err, "renew the client_secret")

	t.Setenv("ANSIBLE_GALAXY_SERVER_HUB_CLIENT_SECRET", "s&cret")
	assert.Equal(t, []string{"a.b 1.0.0"}, b.lock("collections: [a.b]"))
}

func TestTheLockKeepsUpstreamsNamesAndOutlivesItsChanges(t *testing.T) {
	b := newBuilder(t)
	b.AddCollection("a.b", "1.0.0", nil)
	b.AddGitHubRole("a.role", "1", mockgalaxy.Role("role"))
	repository := b.Commit("moving", "v1", mockgalaxy.Role("old"))
	const requirements = "{roles: [a.role, 'git+%s'], collections: [a.b]}"
	artifacts, err := b.try(fmt.Sprintf(requirements, repository))
	require.NoError(t, err)
	role, branch, collection := artifacts[0], artifacts[1], artifacts[2]
	assert.Equal(t, "https://github.com/a/ansible-role/archive/1.tar.gz", role.Ref)
	assert.Equal(t, "https://galaxy.ansible.com/download/a-b-1.0.0.tar.gz", collection.Ref)

	b.Commit("moving", "v2", mockgalaxy.Role("new"))
	assert.NoError(t, anyDisk().Fetch(t.Context(), b.client(), b.file, branch))
	b.AddFile("github/a/ansible-role/archive/1.tar.gz", mockgalaxy.Role("role").Archive("repacked/"))
	assert.NoError(t, anyDisk().Fetch(t.Context(), b.client(), b.file, role))

	b.AddFile("github/a/ansible-role/archive/1.tar.gz", mockgalaxy.Role("changed").Archive("top/"))
	assert.ErrorIs(t, anyDisk().Fetch(t.Context(), b.client(), b.file, role), fault.Mismatch)
	b.AddFile("a-b-1.0.0.tar.gz", mockgalaxy.Collection("a.b", "6.6.6", nil))
	assert.ErrorIs(t, anyDisk().Fetch(t.Context(), b.client(), b.file, collection), fault.Mismatch)
	_, err = b.try("collections: [a.b]")
	assert.ErrorIs(t, err, fault.Mismatch)
}

func TestWhatCannotBeHadIsReportedTogether(t *testing.T) {
	b := newBuilder(t)
	b.AddRole("a.b", "1.0", mockgalaxy.Role("role", "a.gone"))
	b.AddCollection("a.b", "1.0.0", nil)
	mockgalaxy.Source("a.linked", "1.0.0", nil).Write(t, b.dir+"/linked")
	require.NoError(t, os.MkdirAll(b.dir+"/linked/roles", 0o755))
	require.NoError(t, os.Symlink(b.file, b.dir+"/linked/roles/outside"))
	_, err := b.try(fmt.Sprintf("{roles: [a.b, 'a.b,2.0,other', '%s'], collections: [a.absent, 'a.b:>1', ./linked]}", b.AddFile("empty.tar.gz", files{"x": ""}.Archive(""))))
	for _, want := range []string{
		"role a.gone (a dependency of role a.b): https://galaxy.ansible.com has no such role", "there is no version 2.0", "no meta/main.yml",
		"collection a.absent (a collection in requirements.yml) is on no server", "collection a.b has no version that is >1", "outside is a link that leads outside",
	} {
		assert.ErrorContains(t, err, want)
	}
}

func TestAConflictNamesBothSides(t *testing.T) {
	b := newBuilder(t)
	b.AddCollection("a.top", "1.0.0", deps{"a.base": ">=2.0.0"})
	b.AddCollection("a.base", "1.0.0", nil)
	b.AddCollection("a.base", "2.0.0", nil)
	_, err := b.try("collections: [a.top, 'a.base:1.0.0']")
	assert.ErrorContains(t, err, "collection a.base has no version that is 1.0.0 (a collection in requirements.yml) and >=2.0.0 (a dependency of collection a.top 1.0.0)")
}

func TestBadRequirementsAreExplained(t *testing.T) {
	b := newBuilder(t)
	for requirements, want := range map[string]string{
		"role: [a.b]":                               `unknown key "role"; did you mean "roles"?`,
		"roles: a.b":                                "expected a list of roles",
		"- a.b\n- {src: a.b, versin: 1}":            `requirements.yml:2: unknown key "versin"`,
		"- {version: 1}":                            "needs a `name` or a `src`",
		"- plain":                                   `role "plain" is not`,
		"- a.b,1,../up":                             "cannot be the directory of a role",
		"- hg+https://me:secret@example.org/a":      `role https://example.org/a: scm "hg" is not supported`,
		"- include: requirements.yml":               "does a file include itself?",
		"- include: absent.yml":                     "absent.yml: no such file",
		"collections: [./absent]":                   "or a path that exists",
		"collections: [{name: a.b, version: ^1.2}]": `version "^1.2" is not like`,
		"collections: [{name: a.b, type: svn}]":     `type "svn" is not`,
		"collections: [{name: gone, type: dir}]":    "galaxy: gone: ",
		strings.Repeat("#", maxYAMLSize+1):          "larger than the limit",
	} {
		b.write("requirements.yml", requirements)
		_, err := anyDisk().Plan(b.file)
		assert.ErrorIs(t, err, fault.Usage)
		assert.ErrorContains(t, err, want)
	}
}

func TestThePlanChangesWithAllThatMatters(t *testing.T) {
	b := newBuilder(t)
	seen := map[string]bool{}
	differs := func(requirements string) {
		needs := b.plan(requirements)
		key := needs[0].Ref + needs[0].Checksum
		assert.False(t, seen[key], requirements)
		seen[key] = true
	}
	for _, requirements := range []string{
		"- a.b", "- a.b,1", "- a.b,,c", "- https://h/r", "- git+https://h/r", "- git+https://h/r,v1", "collections: [a.b]", "collections: ['a.b:1']",
		"collections: [{name: a.b, source: hub}]", "collections: ['git+https://h/r']", "collections: ['git+https://h/r#a']", "collections: ['git+https://h/r,v1']",
	} {
		differs(requirements)
	}
	for _, version := range []string{"1.0.0", "1.0.1"} {
		mockgalaxy.Source("a.b", version, nil).Write(t, b.dir+"/mine")
		differs("collections: [./mine]")
	}
}
