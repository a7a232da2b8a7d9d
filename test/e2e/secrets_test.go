package e2e

import (
	"bytes"
	"compress/gzip"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/mini"
	"github.com/spraycan/spraycan/test/need"
)

// canary is in every secret of these tests, and must come out nowhere.
const canary = "Canary7Leak"

var (
	canaryKey = "-----BEGIN PRIVATE KEY-----\n" + canary + strings.Repeat("A", 53) + "\n-----END PRIVATE KEY-----\n"
	// canaryForms are the canary, and the part of its base64 that is the same at each of the three offsets.
	canaryForms = []string{canary, inBase64(canary[:9]), inBase64(canary[1:10]), inBase64(canary[2:11])}
)

func inBase64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// secretSettings are YAML mappings, each on one line.
var secretSettings = []string{
	"{adminPassword: " + canary + "}",
	"{clientSecret: " + canary + "}",
	"{kube_vip_bgp_peerpass: " + canary + "}",
	"{external_oracle_auth_passphrase: " + canary + "}",
	"{cilium_ipsec_key: " + canary + "}",
	"{env: [{name: DB_PASSWORD, value: " + canary + "}]}",
	"{flags: '--set a.password=" + canary + "'}",
	"{blob: " + inBase64(canaryKey) + "}",
	fmt.Sprintf("{chain: %q}", "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"+canaryKey),
	"{object: {kind: Secret, stringData: {passphrase: " + canary + "}}}",
	"{object: {kind: Secret, data: {anything: " + inBase64(canary) + "}}}",
	`{app.yaml: "db:\n  password: ` + canary + `\n"}`,
	`{app.toml: "[db]\npassword = \"` + canary + `\"\n"}`,
	"{command: 'curl -u me:" + canary + " $URL'}",
	`{login: "{{ token | default('` + canary + `') }}"}`,
	"{dsn: 'postgres://me:" + canary + "@db/shop'}",
	"{link: 'https://example.org/a?accessToken=" + canary + "'}",
}

// A wayIn is a place whose YAML travels.
type wayIn struct {
	// gap starts the ID of the gap for a secret there.
	gap string
	put func(p *project, mapping string)
}

func (p *project) writeAddon() { p.Write("mine/addon.yaml", "name: mine\n") }

func (p *project) writeCollection(dir string) {
	p.Write(dir+"/galaxy.yml", "{namespace: acme, name: ops, version: 1.0.0, readme: README.md, authors: [me]}")
	p.Write(dir+"/roles/web/tasks/main.yml", "[]")
	p.Write("requirements.yml", "collections: [{name: "+dir+", type: dir}]")
}

var waysIn = map[string]wayIn{
	"vars": {"secret:vars.", func(p *project, mapping string) { p.spec(miniSpec + "vars: " + mapping) }},
	"values": {"secret:addon/mine/values#", func(p *project, mapping string) {
		p.Write("mine/addon.yaml", "name: mine\ncharts: [{repo: 'https://charts.example', name: a, version: 1.0.0}]\n")
		p.spec("addons: [{name: ./mine, values: " + mapping + "}]\nexclude: [{ref: '*', reason: none is served}]")
	}},
	"an addon's file": {"secret:addon/mine/files/a.yaml#", func(p *project, mapping string) {
		p.writeAddon()
		p.Write("mine/files/a.yaml", mapping)
		p.spec("addons: [./mine]")
	}},
	"an addon's template": {"secret:addon/mine/a.yaml.j2#", func(p *project, mapping string) {
		p.writeAddon()
		p.Write("mine/a.yaml.j2", "{% if a %}\nname: {{ a }}\nsettings: "+mapping+"\n{% endif %}\n")
		p.spec("addons: [./mine]")
	}},
	"a role of kubespray": {"secret:kubespray/roles/mine/vars/main.yml#", func(p *project, mapping string) {
		p.Write("kubespray/roles/mine/vars/main.yml", mapping)
	}},
	"a patch": {"secret:patch/a.patch#", func(p *project, mapping string) {
		p.Write("a.patch", fmt.Sprintf("--- /dev/null\n+++ b/roles/mine/vars/main.yml\n@@ -0,0 +1,%d @@\n+%s\n",
			strings.Count(mapping, "\n")+1, strings.ReplaceAll(mapping, "\n", "\n+")))
		p.spec("kubespray: {source: kubespray, patches: [a.patch]}\ninventories: [hosts.ini]\ncontroller: false")
	}},
	"a collection": {"secret:galaxy/acme.ops/roles/web/defaults/main.yml#", func(p *project, mapping string) {
		p.writeCollection("ops")
		p.Write("ops/roles/web/defaults/main.yml", mapping)
		p.spec("galaxy: requirements.yml\ncontroller: false")
	}},
}

// assertNoCanary searches texts, and gzip and zstd streams wherever they start in them.
func assertNoCanary(t testing.TB, where string, data []byte) {
	t.Helper()
	for _, form := range canaryForms {
		assert.False(t, bytes.Contains(data, []byte(form)), "the secret is in %s", where)
	}
	const tarBlock = 512
	for start := 0; start < len(data); start += tarBlock {
		var unpacked io.Reader
		if bytes.HasPrefix(data[start:], []byte("\x1f\x8b\x08")) {
			if zipped, err := gzip.NewReader(bytes.NewReader(data[start:])); err == nil {
				unpacked = zipped
			}
		} else if bytes.HasPrefix(data[start:], []byte("\x28\xb5\x2f\xfd")) {
			decoder, err := zstd.NewReader(bytes.NewReader(data[start:]), zstd.WithDecoderConcurrency(1))
			require.NoError(t, err)
			unpacked = decoder
		}
		if unpacked != nil {
			content, _ := io.ReadAll(unpacked) // What follows the stream is an error.
			assertNoCanary(t, where+", unpacked", content)
		}
	}
}

// assertNothingCameOut searches the outputs of commands, and all files at or below some paths.
func (p *project) assertNothingCameOut(printed string, paths ...string) {
	p.T.Helper()
	assertNoCanary(p.T, "the output:\n"+printed, []byte(printed))
	for _, path := range paths {
		_ = filepath.WalkDir(p.Path(path), func(name string, entry fs.DirEntry, err error) error { // It need not exist.
			if err == nil && entry.Type().IsRegular() {
				data, err := os.ReadFile(name)
				require.NoError(p.T, err)
				assertNoCanary(p.T, name, data)
			}
			return nil
		})
	}
}

// secretGaps returns the IDs of the plan's gaps that are about secrets, and all that plan printed.
func (p *project) secretGaps(flags ...string) (ids []string, printed string) {
	p.T.Helper()
	result := p.Run(append([]string{"plan", "--json"}, flags...)...)
	var plan struct{ Gaps []struct{ ID string } }
	require.NoError(p.T, json.Unmarshal([]byte(result.Stdout), &plan))
	for _, g := range plan.Gaps {
		if strings.HasPrefix(g.ID, "secret:") || strings.HasPrefix(g.ID, "ignored:") {
			ids = append(ids, g.ID)
		}
	}
	return ids, result.Stdout + result.Stderr
}

// waiveAlso adds waivers to the spec as it is.
func (p *project) waiveAlso(ids ...string) {
	items := ""
	for _, id := range ids {
		items += fmt.Sprintf("{gap: %q, reason: tested}, ", id)
	}
	spec := p.Read("spraycan.yaml")
	if !strings.Contains(spec, "waive: [") {
		spec += "\nwaive: []\n"
	}
	p.Write("spraycan.yaml", strings.Replace(spec, "waive: [", "waive: ["+items, 1))
}

func TestEverySecretStopsAtEveryWayIn(t *testing.T) {
	t.Parallel()
	var all []string
	for i, mapping := range secretSettings {
		all = append(all, fmt.Sprintf("case%d: %s", i, mapping))
	}
	for name, way := range waysIn {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newMiniProject(t)
			way.put(p, "{"+strings.Join(all, ",\n    ")+"}")
			ids, printed := p.secretGaps()
			refusal := p.failBuild(2)
			assert.Len(t, ids, len(secretSettings))
			for _, id := range ids {
				assert.True(t, strings.HasPrefix(id, way.gap), id)
				assert.Contains(t, refusal, id)
			}
			p.assertNothingCameOut(printed+refusal+p.Run("plan").Stdout+p.Fail(2, "lock"), "cache")
			assert.NoFileExists(t, p.Path("spraycan.lock"))
		})
	}
}

func TestAFalseFindIsWaivedInTheSpec(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"vars", "an addon's file", "a role of kubespray", "a collection"} {
		p := newMiniProject(t)
		waysIn[name].put(p, "{demoPassword: "+canary+", otherPassword: b}")
		ids, _ := p.secretGaps()
		require.Len(t, ids, 2, name)
		p.waiveAlso(ids[0])
		assert.Contains(t, p.Fail(2, "lock"), ids[1], "one waiver lets one value pass")
		p.waiveAlso(ids[1])
		p.build("prod.tar")
		p.Expect(0, "grep", "-rq", canary, "cache", "spraycan.lock")
	}
}

func TestTheSigningKeyCannotBeWaived(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	p.Env = append(p.Env, "SPRAYCAN_NEW_PASSPHRASE=a horse", "SPRAYCAN_PASSPHRASE=a horse")
	p.Run("keygen", "--passphrase", "--dir", "sealed")
	plain, err := os.ReadFile(p.Key)
	require.NoError(t, err)
	for _, key := range []string{string(plain), inBase64(string(plain)), p.Read("sealed/spraycan.key")} {
		for _, name := range []string{"vars", "an addon's file", "a collection"} {
			waysIn[name].put(p, fmt.Sprintf("{a: %q}", key))
			p.waiveAlso(waysIn[name].gap + "a")
			assert.Contains(t, p.failBuild(2), "a private key that signs bundles", name)
		}
	}
}

// secretFiles returns files that people leave in their trees, under names that say little.
func (p *project) secretFiles() map[string]string {
	_, private, err := ed25519.GenerateKey(bytes.NewReader([]byte(canary + strings.Repeat("-", 32))))
	require.NoError(p.T, err)
	der, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(p.T, err)
	signing, err := os.ReadFile(p.Key)
	require.NoError(p.T, err)
	certificate := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: []byte("public")}))
	return map[string]string{
		"release":            string(signing) + canary,
		"server.pem":         certificate + canaryKey,
		"server.der":         string(der),
		"identity.txt":       "# created: " + canary + "\nAGE-SECRET-KEY-1" + strings.Repeat("Q", 58) + "\n",
		".vault_pass":        canary,
		"state.json":         `{"version": 4, "terraform_version": "1.9.0", "lineage": "` + canary + `"}`,
		"credentials.tfvars": `AWS_SECRET_ACCESS_KEY = "` + canary + `"`,
		"clouds.yaml":        "clouds: {prod: {auth: {password: " + canary + "}}}",
		".env":               "OS_PASSWORD=" + canary,
		"prod-access":        "kind: Config\nusers:\n- name: me\n  user:\n    token: " + canary + "\n",
		"machines":           "node1 ansible_host=192.0.2.1 ansible_password=" + canary,
		"ignored.txt":        canary,
	}
}

func TestSecretFilesStayBehindAtEveryWayOut(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	p.writeCollection(".")
	p.writeAddon()
	for _, tree := range []string{".", "kubespray", "mine"} {
		p.Write(tree+"/.gitignore", "ignored.*\n")
	}
	dirs := []string{".", "roles/web/files", "kubespray", "kubespray/contrib/terraform/aws", "kubespray/roles/download/files", "mine"}
	for name, content := range p.secretFiles() {
		for _, dir := range dirs {
			// In an addon any script may read a key, so there it is a gap.
			if dir != "mine" || !strings.HasPrefix(name, "server.") && name != "identity.txt" {
				p.Write(dir+"/"+name, content)
			}
		}
	}
	p.Write("kubespray/docs/notes.txt", canary)
	p.Write("hosts.ini", mini.Inventory+"[all:vars]\nansible_password="+canary+"\ndl_k8s_io_url=https://me:"+canary+"@dl.k8s.io\n")
	p.spec(miniSpec + "galaxy: requirements.yml\naddons: [./mine]\nvars:\n  a: b\n  # old_password: " + canary + "\n  c: d")

	printed := p.build("prod.tar").Stderr
	for _, said := range []string{"contrib/terraform/aws/credentials.tfvars is a file of logins", "mine/release is a private key", "ignored.txt"} {
		assert.Contains(t, printed, said)
	}
	assert.NotRegexp(t, "warning.*left out", printed)
	p.Write("mine/earlier.tar", p.Read("prod.tar"))
	p.build("second.tar")
	assert.Equal(t, 1, p.lock().Sequence, "neither the lock nor a bundle is taken for content")

	site := p.Serve("prod.tar")
	for _, query := range []string{"pwd", "code", "x"} {
		site.Get("/files/example.org/a?" + query + "=" + canary)
	}
	_, page := site.Get("/")
	assert.Contains(t, page, "example.org/a")
	printed += page + p.Exec(p.Command(p.Binary, "status")).Stdout + p.Run("inspect", "prod.tar", "--pub", p.Pub, "--json").Stdout
	for _, form := range []string{"--html", "--sbom"} {
		printed += p.Run("inspect", "prod.tar", "--pub", p.Pub, form).Stdout
	}
	printed += p.Run("overrides", "-i", "hosts.ini", "--dir", "run").Stdout
	p.assertNothingCameOut(printed, "spraycan.lock", "prod.tar", "cache", "site", "serve.log", "run")
}

func TestATarballOfAWorkingTreeLeaksNothing(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	p.Write("kubespray/.gitignore", "ignored.*\n")
	for name, content := range p.secretFiles() {
		p.Write("kubespray/contrib/"+name, content)
		p.Write("kubespray/roles/download/"+name, content)
	}
	p.Expect(0, "tar", "-czf", "tree.tgz", "kubespray")
	p.spec("kubespray: {source: tree.tgz}\ninventories: [hosts.ini]\ncontroller: false")
	p.assertNothingCameOut(p.build("prod.tar").Stderr, "prod.tar", "cache")
}

func TestWhatADeploymentUsesIsNeverDroppedInSilence(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	p.Write("kubespray/.gitignore", "*.bin\nansible_collections\n")
	p.Write("kubespray/roles/mine/tasks/main.yml", "- copy: {src: agent.bin}\n- copy: {src: deploy_key}\n- script: ../scripts/tune.sh\n"+
		"- add_host: name=a ansible_host=b\n")
	p.Write("kubespray/roles/mine/files/agent.bin", "agent")
	p.Write("kubespray/roles/mine/files/other.bin", "other")
	p.Write("kubespray/roles/mine/files/deploy_key", canaryKey)
	p.Write("kubespray/collections/ansible_collections/a/b/plugins/modules/c.py", "")
	p.Write("kubespray/scripts/tune.sh", "")
	p.Write("kubespray/scripts/other.sh", "")
	ids, _ := p.secretGaps()
	assert.ElementsMatch(t, []string{
		"ignored:kubespray/roles/mine/files/agent.bin", "ignored:kubespray/collections/ansible_collections",
		"secret:kubespray/roles/mine/files/deploy_key",
	}, ids)

	for _, args := range [][]string{{"init"}, {"add", "."}, {"add", "--force", "roles/mine/files/agent.bin", "collections"}} {
		p.git(args...)
	}
	p.Write("kubespray/.git/info/exclude", "private.txt\n")
	p.Write("kubespray/roles/mine/private.txt", "mine")
	p.waiveAlso("secret:kubespray/roles/mine/files/deploy_key")
	p.Run("lock")
	carried := p.Expect(0, "tar", "-tf", blobIn("cache/spraycan", p.locked("kubespray").Digest)).Stdout
	for _, name := range []string{"agent.bin", "deploy_key", "c.py", "tune.sh"} {
		assert.Contains(t, carried, name)
	}
	assert.NotRegexp(t, `other\.|private`, carried)
}

func TestATokenInAURLReachesNoLock(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	for _, name := range []string{"auth", "jwt", "accessToken"} {
		p.Write("group_vars/all.yml", "runc_download_url: https://files.example/runc?"+name+"="+canary)
		ids, printed := p.secretGaps()
		assert.Equal(t, []string{"secret:url/files.example/runc"}, ids)
		p.assertNothingCameOut(printed+p.Run("plan").Stdout+p.failBuild(2), "cache", "spraycan.lock")
	}
	assert.Empty(t, p.up.TakeRequests())
	p.Write("group_vars/all.yml", "{}")

	const address = "https://files.example/a-1.0-py3-none-any.whl?auth=" + canary
	p.Write("requirements.yml", "collections: [{name: '"+address+"', type: url}]")
	for _, lines := range []string{
		"extra: {files: ['" + address + "']}", "extra: {python: ['a @ " + address + "']}", "galaxy: requirements.yml",
		"kubespray: {source: 'https://files.example/a.tar.gz?jwt=" + canary + "'}",
		"nodes: [{os: debian-12, repos: [{url: '" + address + "', suites: [a], components: [b]}]}]",
		"exclude: [{ref: '" + address + "', reason: a}]", "external: ['" + address + "']",
	} {
		p.spec(lines)
		p.assertNothingCameOut(p.Fail(2, "lock"), "cache", "spraycan.lock")
	}
}

func TestAHugeFileInAnAddonIsRefusedBeforeItIsCopied(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.writeAddon()
	require.NoError(t, os.Truncate(p.Write("mine/disk.img", ""), 1<<30))
	p.spec("addons: [./mine]")
	assert.Contains(t, p.Fail(2, "lock"), "disk.img: larger than the limit of 64 MiB")
	assert.Empty(t, p.glob("cache/spraycan/blobs/*/*"))

	p.Write("mine/.gitignore", "*.img\n")
	p.Run("lock")
}

func TestLookAlikesPass(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	p.writeAddon()
	p.Write("mine/all.yaml", "kind: Service\nmetadata: {name: a, annotations: {example.org/pluginClientSecret: plugin-client-tls}}\n")
	p.spec("addons: [./mine]")
	ids, _ := p.secretGaps("--offline")
	assert.Empty(t, ids)

	require.NoError(t, os.CopyFS(p.Path("mine/real"), os.DirFS(need.Shared(t, "addons"))))
	require.NoError(t, os.CopyFS(p.Path("mine/case"), os.DirFS(need.Shared(t, "cases/secret-name/addon"))))
	samples, err := filepath.Glob(need.Shared(t, "kubespray/fixtures") + "/v2.31.0/inventory/sample/group_vars/*/*.yml")
	require.NoError(t, err)
	require.NotEmpty(t, samples)
	vars := "vars:\n"
	for i, sample := range samples {
		content, err := os.ReadFile(sample)
		require.NoError(t, err)
		text := strings.ReplaceAll("\n"+string(content), "\n---", "\n")
		vars += fmt.Sprintf("  sample%d:%s\n", i, strings.ReplaceAll(text, "\n", "\n    "))
	}
	p.spec("addons: [./mine]\n" + vars)
	ids, _ = p.secretGaps("--offline")
	assert.Empty(t, ids)
}
