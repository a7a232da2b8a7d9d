package e2e

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/signing"
	"github.com/spraycan/spraycan/test/harness"
	"github.com/spraycan/spraycan/test/rpmrepo"
)

// everyKindOfRPM has one dependency of each kind, and beside it the package that would be the wrong choice.
func everyKindOfRPM(t *testing.T) *rpmrepo.Repo {
	repo := rpmrepo.Build(t, []rpmrepo.Package{
		{Name: "app", RequiresPre: []string{"/bin/setup"}, Recommends: []string{"weak"}, Conflicts: []string{"mta-a"}, Requires: []string{
			"epoch >= 1:1", "tilde < 2", "mta", "/usr/share/dict/words", "lib32.so", "old-name", "perl-DBI",
			"(absent or either)", "(range >= 2 with range < 3)", "(api without legacy)", "(both-a and both-b)",
			"(app-selinux if selinux-policy)", "(absent if weak else otherwise)",
		}},
		{Name: "setup", Arch: "noarch", Files: []string{"/bin/setup"}},
		{Name: "epoch", Version: "9-1"}, {Name: "epoch", Version: "1:1-1"},
		{Name: "tilde", Version: "2~rc1-1"}, {Name: "tilde", Version: "2^git1-1"},
		{Name: "mta-a", Provides: []string{"mta"}}, {Name: "mta-b", Provides: []string{"mta"}},
		{Name: "words", Arch: "noarch", Files: []string{"/usr/share/dict/words"}},
		{Name: "lib", Arch: "i686", Provides: []string{"lib32.so"}},
		{Name: "new-name", Provides: []string{"old-name"}, Obsoletes: []string{"old-name < 2"}},
		{Name: "either"}, {Name: "both-a"}, {Name: "both-b"}, {Name: "otherwise"}, {Name: "weak"},
		{Name: "range", Version: "2-1"}, {Name: "range", Version: "3-1"},
		{Name: "api-a", Provides: []string{"api", "legacy"}}, {Name: "api-b", Provides: []string{"api"}},
		{Name: "app-selinux", Arch: "noarch"}, {Name: "selinux-policy", Arch: "noarch"},
		{Name: "docker-ce", Version: "3:26.1.4-1.el8"}, {Name: "docker-ce", Version: "3:28.0.0-1.el8"},
		{Name: "perl-DBI", Version: "9-1"},
		{Name: "perl-DBI", Version: "1-1.module+el8+a", Module: "perl-DBI:1.60:1:a"},
		{Name: "perl-DBI", Version: "1-1.module+el8+b", Module: "perl-DBI:1.60:1:b"},
		{Name: "arm", Arch: "aarch64", Requires: []string{"/bin/setup", "perl-DBI"}},
		{Name: "perl-DBI", Arch: "aarch64", Version: "1-1.module+el8+a", Module: "perl-DBI:1.60:1:a"},
		{Name: "app", Arch: "aarch64", Requires: []string{"arm"}}, {Name: "docker-ce", Arch: "aarch64", Version: "3:26.1.4-1.el8"},
	}...)
	documents := []string{rpmrepo.Default("perl:5.26"), rpmrepo.Default("perl-DBI:1.60")}
	for _, arch := range []string{"x86_64", "aarch64"} {
		documents = append(documents,
			rpmrepo.Module("perl:5.26", "c", arch, "platform: [el8]", "perl-4:5.26-1.module+el8."+arch),
			rpmrepo.Module("perl:5.30", "c", arch, "platform: [el8]", "perl-4:5.30-1.module+el8."+arch),
			rpmrepo.Module("perl-DBI:1.60", "a", arch, "platform: [el8], perl: [5.26]", "perl-DBI-0:1-1.module+el8+a."+arch),
			rpmrepo.Module("perl-DBI:1.60", "b", arch, "platform: [el8], perl: [5.30]", "perl-DBI-0:1-1.module+el8+b."+arch))
	}
	repo.AddModules(documents...)
	return repo
}

func TestDnfInstallsFromTheSite(t *testing.T) {
	t.Parallel()
	node, arm := rpmrepo.NewNode(t, "x86_64"), rpmrepo.NewNode(t, "aarch64")
	upstream := serveDir(t, everyKindOfRPM(t).Dir)
	user := harness.New(t)
	bundle := user.Build(fmt.Sprintf(`name: el
nodes:
  - {os: rocky-8, arch: amd64, repos: [{url: %[1]s, key: %[1]s/key.asc}]}
  - {os: rocky-8, arch: arm64, repos: [{url: %[1]s, key: %[1]s/key.asc}]}
extra: {packages: [app, "docker-ce-3:26.1.4-1.el8"]}
waive: [{gap: "package-upgrade:rocky-8/amd64:absent", reason: no node has weak}]
`, upstream.URL))
	upstream.Close()
	site := user.Serve(bundle)

	node.UseSite(site.URL+"/bundles/el/1", "rocky-8", site.CA)
	node.Install("app", "docker-ce-3:26.1.4-1.el8")
	assert.Equal(t, []string{
		"api-b-1-1.x86_64", "app-1-1.x86_64", "both-a-1-1.x86_64", "both-b-1-1.x86_64", "docker-ce-3:26.1.4-1.el8.x86_64",
		"either-1-1.x86_64", "epoch-1:1-1.x86_64", "lib-1-1.i686", "mta-b-1-1.x86_64", "new-name-1-1.x86_64", "otherwise-1-1.x86_64",
		"perl-DBI-1-1.module+el8+a.x86_64", "range-2-1.x86_64", "setup-1-1.noarch", "tilde-2~rc1-1.x86_64", "words-1-1.noarch",
	}, node.Installed())
	assert.Contains(t, user.Read("spraycan.lock"), `"name": "app-selinux"`)

	arm.UseSite(site.URL+"/bundles/el/1", "rocky-8", site.CA)
	out, err := arm.DNF("install", "app")
	require.NoError(t, err, out)
	assert.NotContains(t, out, "Modular dependency problem")
	assert.Equal(t, []string{"app-1-1.aarch64", "arm-1-1.aarch64", "perl-DBI-1-1.module+el8+a.aarch64", "setup-1-1.noarch"}, arm.Installed())

	// Both checks are really on: each fails without its key.
	for key, refusal := range map[string]string{"key.asc": "GPG check FAILED", "rocky-8/keys.asc": "repomd.xml GPG signature verification error"} {
		doubter := rpmrepo.NewNode(t, "x86_64")
		doubter.Use(site.URL+"/bundles/el/1/rpm/rocky-8/", site.CA, site.URL+"/bundles/el/1/rpm/"+key)
		out, err := doubter.DNF("install", "either")
		assert.Error(t, err)
		assert.Contains(t, out, refusal)
	}
}

// Like RHEL's, this upstream asks for a client certificate and does not sign its metadata.
func TestRPMsFromAnUpstreamWithClientCertificates(t *testing.T) {
	t.Parallel()
	node := rpmrepo.NewNode(t, "x86_64")
	repo := rpmrepo.Build(t, rpmrepo.Package{Name: "app", Requires: []string{"lib"}}, rpmrepo.Package{Name: "lib"})
	require.NoError(t, os.Remove(repo.Path("repodata/repomd.xml.asc")))
	user := harness.New(t)
	upstream := serveEntitled(user, http.StripPrefix("/9.4/x86_64", http.FileServer(http.Dir(repo.Dir))))
	user.Write("vendor.asc", string(repo.Read("key.asc")))
	spec := `name: el
nodes: [{os: rhel-9.4, repos: [{url: "` + upstream.URL + `/$releasever/$basearch", key: vendor.asc%s}]}]
extra: {packages: [app]}
`
	user.Write("spraycan.yaml", fmt.Sprintf(spec, ""))
	assert.Contains(t, user.Fail(1, "lock"), "certificate required")

	user.Write("spraycan.yaml", fmt.Sprintf(spec, ", client_cert: entitlement.pem, client_key: entitlement-key.pem"))
	assert.Contains(t, user.Run("lock").Stderr, "does not sign its metadata")
	assert.False(t, slices.ContainsFunc([]string{"entitlement", user.Dir}, func(s string) bool { return strings.Contains(user.Read("spraycan.lock"), s) }))

	// The lock is enough once upstream's index has gone, even with an empty cache.
	require.NoError(t, os.RemoveAll(repo.Path("repodata")))
	require.NoError(t, os.RemoveAll(user.Path("cache")))
	user.Run("build", "--locked", "--key", user.Key, "-o", "bundle.tar")
	site := user.Serve(user.Path("bundle.tar"))
	node.UseSite(site.URL+"/bundles/el/1", "rhel-9.4", site.CA)
	node.Install("app")
	assert.Equal(t, []string{"app-1-1.x86_64", "lib-1-1.x86_64"}, node.Installed())
}

// The lock holds the vendor's keys, and goes without an optional package that upstream lacks.
func TestRPMsAreSolvedAgainForAnotherKeyOrAFirmerRequest(t *testing.T) {
	t.Parallel()
	repo := rpmrepo.Sketch(t, []rpmrepo.Package{{Name: "iputils"}, {Name: "tar"}})
	upstream := serveDir(t, repo.Dir)
	p := newMiniProject(t)
	p.Write("kubespray/roles/system_packages/vars/main.yml", "pkgs: {tar: []}\n")
	p.Write("vendor.asc", string(repo.Read("key.asc")))
	lines := miniSpec + "nodes: [{os: rhel-9, repos: [{url: " + upstream.URL + ", key: vendor.asc}]}]\n"
	p.spec(lines)
	assert.Contains(t, p.Fail(2, "lock"), "package-missing:rhel-9/amd64:iproute")
	lines += "waive:\n"
	for _, name := range []string{"ca-certificates", "iproute", "python3", "python3-dnf", "python3-libselinux"} {
		lines += "  - {gap: 'package-missing:rhel-9/amd64:" + name + "', reason: the nodes have it}\n"
	}
	p.spec(lines)
	p.Run("lock")

	p.Write("vendor.asc", strings.ReplaceAll(p.Read("vendor.asc"), "\n", "\r\n"))
	assert.NotContains(t, p.Run("lock").Stderr, "resolving")

	another, err := signing.GeneratePGPKey()
	require.NoError(t, err)
	public, err := another.Public()
	require.NoError(t, err)
	p.Write("vendor.asc", p.Read("vendor.asc")+"\n"+string(public))
	p.Run("lock")
	assert.Equal(t, 2, strings.Count(p.Read("spraycan.lock"), `"rpm-key:`))

	p.spec(lines + "extra: {packages: [iproute, python3]}")
	assert.Regexp(t, `(?s)\n  rpm/rhel-9/amd64: package iproute .*\n  rpm/rhel-9/amd64: package python3 `, p.Fail(2, "lock"))
}

func TestOnlyRefreshTakesInAnRPMUpdate(t *testing.T) {
	t.Parallel()
	repo := rpmrepo.Build(t, rpmrepo.Package{Name: "tool"}, rpmrepo.Package{Name: "tool", Version: "2-1"})
	repo.Reindex("--excludes", "*tool-2-1*")
	upstream := serveDir(t, repo.Dir)
	p := newProject(t)
	p.spec(fmt.Sprintf("nodes: [{os: rhel-9, repos: [{url: %[1]s, key: %[1]s/key.asc}]}]\nextra: {packages: [tool]}", upstream.URL))
	p.build("prod.tar")
	first := p.Read("spraycan.lock")
	require.Contains(t, first, "/tool-1-1.x86_64.rpm")

	repo.Reindex()
	p.build("prod.tar")
	require.Equal(t, first, p.Read("spraycan.lock"))

	diff := p.diffOf("refresh")
	assert.Equal(t, []string{"tool"}, changedNames(diff))
	assert.Empty(t, slices.Concat(diff.Added, diff.Removed))
	assert.Equal(t, "2-1", p.locked(upstream.URL+"/x86_64/tool-2-1.x86_64.rpm").Version)
}
