package e2e

import (
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/need"
)

// commitAll commits every file of a directory, and returns the repository's file:// URL.
func (p *project) commitAll(dir string) string {
	p.T.Helper()
	git := []string{"-C", dir, "-c", "user.name=test", "-c", "user.email=test@example.org"}
	for _, args := range [][]string{{"init"}, {"add", "."}, {"commit", "-m", "all"}, {"update-server-info"}} {
		p.Expect(0, need.Tool(p.T, "git"), append(git, args...)...)
	}
	return "file://" + p.Path(dir) + "/.git"
}

// markedKey returns the signing key with the canary after it.
func (p *project) markedKey() string {
	key, err := os.ReadFile(p.Key)
	require.NoError(p.T, err)
	return string(key) + canary
}

// useGitContent has the spec take the collection ops and the role web from these repositories.
func (p *project) useGitContent(collection, role string) {
	p.Write("requirements.yml", "collections: [{name: '"+collection+"', type: git}]\n"+
		"roles: [{name: web, src: '"+role+"', scm: git}]\n")
	p.spec("galaxy: requirements.yml\ncontroller: false")
}

func TestSecretFilesOfALocalRepositoryStayBehind(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	p.writeCollection("ops")
	p.Write("web/meta/main.yml", "{}")
	files := p.secretFiles()
	delete(files, "ignored.txt")
	for name, content := range files {
		for _, dir := range []string{"ops", "ops/roles/web/files", "web", "web/files", "kubespray/contrib/terraform"} {
			p.Write(dir+"/"+name, content)
		}
	}
	p.useGitContent(p.commitAll("ops"), p.commitAll("web"))
	p.spec("kubespray: {source: '" + p.commitAll("kubespray") + "', version: HEAD}\n" +
		"inventories: [hosts.ini]\ncontroller: false\ngalaxy: requirements.yml")
	printed := p.build("prod.tar").Stderr
	assert.Contains(t, printed, "galaxy/web/files/release is a private key that signs bundles, and is left out")
	p.build("cached.tar", "--locked")
	p.build("cloned.tar", "--locked", "--cache", p.Path("empty"))
	p.assertNothingCameOut(printed, "prod.tar", "cached.tar", "cloned.tar", "cache", "empty")
}

func TestAPasswordInALocalRepositoryIsAGap(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	p.writeCollection("ops")
	p.Write("web/meta/main.yml", "{}")
	for _, role := range []string{"ops/roles/web", "web", "kubespray/roles/mine"} {
		p.Write(role+"/vars/main.yml", "db_password: "+canary)
	}
	p.useGitContent(p.commitAll("ops"), p.commitAll("web"))
	p.spec("kubespray: {source: '" + p.commitAll("kubespray") + "', version: HEAD}\n" +
		"inventories: [hosts.ini]\ncontroller: false\ngalaxy: requirements.yml")
	ids, printed := p.secretGaps()
	assert.ElementsMatch(t, []string{
		"secret:galaxy/acme.ops/roles/web/vars/main.yml#db_password",
		"secret:galaxy/web/vars/main.yml#db_password",
		"secret:kubespray/roles/mine/vars/main.yml#db_password",
	}, ids)
	p.assertNothingCameOut(printed+p.failBuild(2), "cache")

	unwaived := p.Read("spraycan.yaml")
	p.waiveAlso(ids...)
	p.build("prod.tar")
	p.Write("spraycan.yaml", unwaived)
	again, _ := p.secretGaps()
	assert.ElementsMatch(t, ids, again, "what the lock pins is searched too")
}

func TestTheSigningKeyNeverTravelsFromARemoteRepository(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	server := httptest.NewServer(http.FileServer(http.Dir(p.Dir)))
	defer server.Close()
	p.writeCollection("ops")
	p.Write("ops/roles/web/files/k", p.markedKey())
	p.Write("web/meta/main.yml", "{}")
	p.Write("web/defaults/main.yml", "db_password: sample")
	p.Write("web/files/k", p.markedKey())
	p.commitAll("ops")
	p.commitAll("web")
	p.useGitContent(server.URL+"/ops/.git", server.URL+"/web/.git")
	p.assertNothingCameOut(p.build("prod.tar").Stderr, "prod.tar", "cache")

	p.Expect(0, "tar", "-czf", "web/files/backup.tgz", "web/files/k")
	p.commitAll("web")
	require.NoError(t, os.Remove(p.Path("spraycan.lock")))
	assert.Contains(t, p.failBuild(2), "galaxy/web/files/backup.tgz holds a private key that signs bundles")
}

func TestAFileWithTheVaultPasswordStaysBehindUnderAnyName(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	p.writeCollection("ops")
	p.writeAddon()
	for _, name := range []string{"mine/pass.txt", "kubespray/roles/copy.txt", "ops/playbooks/mine"} {
		p.Write(name, canary+"\n")
	}
	p.spec(miniSpec + "galaxy: requirements.yml\naddons: [./mine]")
	printed := p.build("flag.tar", "--vault-password-file", "mine/pass.txt").Stderr
	assert.Contains(t, printed, "mine/pass.txt is a vault password file, and is left out")
	p.Env = append(p.Env, "ANSIBLE_VAULT_PASSWORD_FILE=ops/playbooks/mine")
	p.assertNothingCameOut(printed+p.build("variable.tar").Stderr, "flag.tar", "variable.tar", "cache")
}
