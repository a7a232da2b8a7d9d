package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/site/publish"
	"github.com/spraycan/spraycan/test/bundletest"
	"github.com/spraycan/spraycan/test/debian"
	"github.com/spraycan/spraycan/test/harness"
	"github.com/spraycan/spraycan/test/need"
	"github.com/spraycan/spraycan/test/upstream"
)

// publishing is an air gap with servers to publish to. Its ports are its own, so they can be fixed.
type publishing struct{ *airGap }

func newPublishing(u *harness.User, tools ...string) publishing {
	need.Root(u.T)
	for _, tool := range append(tools, "curl") {
		need.Tool(u.T, tool)
	}
	u.Env = append(u.Env, "TMPDIR="+u.Dir)
	return publishing{newAirGap(u)}
}

// publish requires an exit code, and returns the only target's outcome and all that was said.
func (g publishing) publish(code int, args ...string) (publish.Outcome, string) {
	g.T.Helper()
	result := g.expect(code, append([]string{g.Binary, "publish", "--json"}, args...)...)
	var report publish.Report
	require.NoError(g.T, json.Unmarshal([]byte(result.Stdout), &report))
	return report.Targets[0], result.Stdout + result.Stderr
}

func (g publishing) get(url string) string {
	g.T.Helper()
	return g.expect(0, "curl", "-fsSg", url).Stdout
}

func TestContainerdAndSkopeoPullWhatIsPublishedToDebiansRegistry(t *testing.T) {
	t.Parallel()
	const host, password = "127.0.0.1:5000", "s3cr3t-of-the-registry"
	g := newPublishing(harness.New(t), "docker-registry", "containerd", "skopeo")
	g.start("docker-registry", "serve", registryConfig(g.User, host, "me", password))
	socket := g.startContainerd(&harness.Site{})
	b := bundletest.New(t, bundletest.Spec{Images: []bundletest.Image{
		{Ref: "example.org:5000/team/app:1", Carried: []string{"amd64", "arm64"}}, {Ref: "registry.k8s.io/sparse:1", Absent: []string{"s390x"}},
	}})
	digest := b.Manifest.Images["example.org:5000/team/app"].Tags["1"]
	args := []string{b.Path, "--pub", b.Pub, "--registry", host + "/k8s", "--plain-http"}
	g.await("curl", "-s", host)

	_, said := g.publish(1, args...)
	assert.Contains(t, said, "docker login "+host)
	login := base64.StdEncoding.EncodeToString([]byte("me:" + password))
	g.Write(".docker/config.json", fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, host, login))
	first, said := g.publish(1, args...)
	require.Len(t, first.Failures, 1)
	assert.Regexp(t, `(?s)does not carry.*k8s/registry.k8s.io/sparse:1\n.*images: {platforms: all}`, first.Failures[0])
	assert.NotContains(t, said, password)
	assert.NotContains(t, said, login)
	second, _ := g.publish(1, append(args, "--verify")...)
	assert.Empty(t, second.Changes)
	assert.Equal(t, len(first.Changes), second.Present)

	g.expect(0, "skopeo", "copy", "--insecure-policy", "--all", "--preserve-digests", "--digestfile", "digest", "--src-tls-verify=false",
		"--src-creds", "me:"+password, "docker://"+host+"/k8s/example.org_5000/team/app:1", "dir:copy")
	assert.Equal(t, digest, g.Read("digest"))
	g.Write("certs.d/example.org:5000/hosts.toml", fmt.Sprintf("[host.%q]\noverride_path = true\n", "http://"+host+"/v2/k8s/example.org_5000"))
	g.await("ctr", "--address", socket, "version")
	pulled := g.expect(0, "ctr", "--address", socket, "images", "pull", "--snapshotter", "native", "--hosts-dir", "certs.d", "--user", "me:"+password, "example.org:5000/team/app:1")
	assert.Contains(t, pulled.Stdout, digest)
	assert.Zero(t, g.attemptsToLeave())
}

// oddFiles are URLs that a static server could get wrong. Each has its own content.
func oddFiles(more ...string) map[string]string {
	files := map[string]string{}
	for _, name := range append(more, "plain.tgz", "a+b%20c%25d.tgz", "what%3F", "%C3%A9", "only?raw=true", "page.html", "x/index.html") {
		files["https://a.org:8443/"+name] = "content of " + name
	}
	return files
}

func (g publishing) checkFiles(base string, files map[string]string) {
	g.T.Helper()
	for url, content := range files {
		for _, prefix := range []string{"/files/", "/bundles/odd/1/files/"} {
			assert.True(g.T, content == g.get(base+prefix+strings.TrimPrefix(url, "https://")), prefix+url)
		}
	}
	for name, want := range map[string]string{"files/a.org:8443/page.html": "/octet-stream", "bundles/odd/1/pypi/simple/a/index.html": "text/html"} {
		assert.Contains(g.T, g.expect(0, "curl", "-fsS", "-o", "/dev/null", "-w", "%{content_type}", base+"/"+name).Stdout, want)
	}
}

func oddBundle(t *testing.T, files map[string]string) *bundletest.Bundle {
	return bundletest.New(t, bundletest.Spec{Name: "odd", Files: files, Paths: map[string]string{"pypi/simple/a/index.html": "a's page"}})
}

// buildDebs builds a bundle whose apt repository has app, which needs lib.
func buildDebs(t *testing.T) *harness.User {
	dir, _ := debian.Vendor(t, "bookworm", "app=1:1+a-1 lib", "lib=1~rc1")
	vendor := serveDir(t, dir)
	u := harness.New(t)
	u.Build(fmt.Sprintf("name: prod\nnodes: [{os: debian-12, repos: [{url: %q, components: stable, key: %q}]}]\nextra: {packages: [app]}\n", vendor.URL, vendor.URL+"/gpg"))
	return u
}

// checkApt has apt fetch app and what it needs, with signatures on.
func (g publishing) checkApt(base, suite string) {
	g.T.Helper()
	apt, err := debian.NewApt(g.T.TempDir(), "amd64")
	require.NoError(g.T, err)
	require.NoError(g.T, apt.Write("key.asc", g.get(base+"/bundles/prod/1/apt/key.asc")))
	require.NoError(g.T, apt.Write("etc/apt/sources.list", fmt.Sprintf("deb [signed-by=%s/key.asc] %s/bundles/prod/1/apt/debian-12/ %s\n", apt.Dir, base, suite)))
	config := "APT_CONFIG=" + filepath.Join(apt.Dir, "apt.conf")
	assert.Empty(g.T, g.expect(0, config, "apt-get", "update", "--error-on=any").Stderr)
	g.expect(0, config, "apt-get", "install", "--download-only", "-y", "app")
	debs, _ := filepath.Glob(apt.Dir + "/var/cache/apt/archives/*.deb")
	assert.Len(g.T, debs, 2)
}

func TestAptAndCurlReadWhatIsPublished(t *testing.T) {
	t.Parallel()
	builder := buildDebs(t)
	debs := []string{builder.Path("bundle.tar"), "--pub", builder.Pub}

	t.Run("nginx", func(t *testing.T) {
		t.Parallel()
		const base = "http://127.0.0.1:8080"
		g := newPublishing(harness.New(t), "nginx")
		files := oddFiles("get?v=1", "get?v=2", "get", "both", "both/below")
		odd := oddBundle(t, files)
		g.Run("install", odd.Path, "--pub", odd.Pub, "--address", "site:80", "--plain-http", "--no-start")
		said := g.expect(0, "sh", "-c", `umask 077; "$0" publish --dir www`, g.Binary).Stdout
		assert.Contains(t, said, fmt.Sprintf("%d uploaded", len(files)+1))
		g.publish(0, append(debs, "--dir", "www")...)
		assert.Empty(t, g.expect(0, "find", "www", "!", "-perm", "-o=r", "-o", "-type", "d", "!", "-perm", "-o=x").Stdout)

		manual, err := os.ReadFile("../../docs/guide/site.md")
		require.NoError(t, err)
		_, snippet, _ := strings.Cut(string(manual), "```nginx\n")
		snippet, _, _ = strings.Cut(strings.Replace(snippet, "/srv/www/k8s", g.Path("www"), 1), "```")
		g.start("nginx", "-e", "stderr", "-c", g.Write("nginx.conf",
			"daemon off; master_process off; pid /run/nginx.pid; events {}\nhttp { access_log off; include /etc/nginx/mime.types;\n"+snippet+"}\n"))
		g.await("curl", "-s", base)
		g.checkApt(base, "./")
		g.checkFiles(base, files)
		assert.Equal(t, "a's page", g.get(base+"/bundles/odd/1/pypi/simple/a/"))
		assert.Equal(t, "content of get?v=2", g.get(base+"/bundles/prod/1/files/a.org:8443/get?v=2"), "another bundle's file")
		g.expect(22, "curl", "-fs", base+"/files/a.org:8443/absent")
	})

	t.Run("SeaweedFS", func(t *testing.T) {
		t.Parallel()
		const server, secret = "http://127.0.0.1:8333", "s3cr3t-of-the-bucket"
		const base = server + "/mirror/k8s"
		g := newPublishing(harness.New(t), "weed")
		g.start("weed", "server", "-dir", t.TempDir(), "-ip", "127.0.0.1", "-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=64",
			"-filer.localSocket=/run/filer", "-s3", "-s3.localSocket=/run/s3", "-s3.port.iceberg=0", "-s3.config", g.Write("s3.json", `{"identities": [
	{"name": "anonymous", "actions": ["Read"]},
	{"name": "me", "credentials": [{"accessKey": "me", "secretKey": "`+secret+`"}], "actions": ["Admin", "Read", "List", "Write"]}]}`))
		files, large := oddFiles(), upstream.Noise(0, 9<<20)
		files["https://a.org/large"], files["https://a.org/empty"] = string(large), ""
		odd := oddBundle(t, files)
		g.Run("install", odd.Path, "--pub", odd.Pub, "--address", "site:80", "--plain-http", "--no-start")
		put := func(url string, more ...string) []string {
			return append([]string{"curl", "-fsS", "-X", "PUT", "--aws-sigv4", "aws:amz:us-east-1:s3", "-u", "me:" + secret,
				"-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD", "-H", "Content-Type: application/octet-stream", url}, more...)
		}
		g.await(put(server + "/mirror")...)
		g.await(put(server+"/mirror/theirs", "-d", "not ours")...)

		g.Env = append(g.Env, "AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY=", "AWS_ENDPOINT_URL_S3="+server, "AWS_PROFILE=wrong", "AWS_SHARED_CREDENTIALS_FILE="+
			g.Write("keys", "\ufeff[wrong]\r\naws_access_key_id=me\r\naws_secret_access_key=x"+secret+"\r\n[ops]\r\naws_access_key_id = me\r\naws_secret_access_key = "+secret+"\r\n"))
		_, said := g.publish(1, "--bucket", base)
		assert.Contains(t, said, "check the AWS keys")
		assert.NotContains(t, said, secret)
		g.Env = append(g.Env, "AWS_PROFILE=ops")
		_, said = g.publish(1, "--bucket", "s3://absent")
		assert.Contains(t, said, `no bucket "absent"`)

		stored := g.Path(blobIn("site", odd.Manifest.Files["a.org/large"].Digest))
		require.NoError(t, os.WriteFile(stored, append([]byte{^large[0]}, large[1:]...), 0o644))
		first, _ := g.publish(3, "--bucket", base)
		assert.Equal(t, [2]int{len(files), len(files) - 1}, [2]int{first.Uploaded, first.Linked}, first.Failures)
		g.expect(22, "curl", "-fs", base+"/files/a.org/large")
		require.NoError(t, os.WriteFile(stored, large, 0o644))
		rest, _ := g.publish(0, "--bucket", base)
		assert.Equal(t, int64(len(large)), rest.Bytes)
		assert.Regexp(t, `-2"`, g.expect(0, "curl", "-fsI", base+"/bundles/odd/1/files/a.org/large").Stdout, "the ETag of two parts")
		again, _ := g.publish(0, "--bucket", "s3://mirror/k8s/")
		assert.Empty(t, again.Changes)

		// The second keeps the metadata, as rot does.
		g.expect(0, put(base+"/files/a.org%3A8443/page.html", "-d", "CONTENT of page.html")...)
		g.expect(0, put(base+"/files/a.org%3A8443/plain.tgz", "-d", "CONTENT of plain.tgz", "-H", "x-amz-meta-spraycan-digest: "+odd.Manifest.Files["a.org:8443/plain.tgz"].Digest)...)
		_, said = g.publish(1, "--bucket", base)
		assert.Regexp(t, "page.html: .*--overwrite", said)
		assert.Equal(t, "CONTENT of page.html", g.get(base+"/files/a.org%3A8443/page.html"))
		for _, flag := range []string{"--overwrite", "--verify"} {
			repaired, _ := g.publish(0, "--bucket", base, flag)
			require.Len(t, repaired.Changes, 1)
			assert.True(t, repaired.Changes[0].Replaced)
		}
		g.checkFiles(base, files)
		assert.Equal(t, "not ours", g.get(server+"/mirror/theirs"))

		unfit := oddBundle(t, map[string]string{"https://b.org/get?v=1": "1", "https://b.org/get?v=2": "2", "https://b.org/a": "a", "https://b.org/a/b": "b"})
		refused, said := g.publish(1, unfit.Path, "--pub", unfit.Pub, "--bucket", base, "--dry-run")
		assert.Len(t, refused.Failures, 2*3)
		assert.Regexp(t, `(?s)b.org/a: other files lie below.*get\?v=1: only its query`, said)

		g.Env = append(g.Env, "AWS_PROFILE=wrong", "AWS_ACCESS_KEY_ID=me", "AWS_SECRET_ACCESS_KEY="+secret)
		g.publish(0, append(debs, "--bucket", base)...)
		g.checkApt(base, "./")
		g.checkApt(base, "/")
	})
}
