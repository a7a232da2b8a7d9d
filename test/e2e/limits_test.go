//go:build linux

package e2e

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/need"
	"github.com/spraycan/spraycan/test/rpmrepo"
)

// refused runs spraycan with 512 MiB of memory and 10 s of processor time, and requires a message that names a limit.
func (p *project) refused(want string, args ...string) {
	p.T.Helper()
	command := p.Command(need.Tool(p.T, "prlimit"), append([]string{fmt.Sprint("--data=", 512<<20), "--cpu=10", p.Binary}, args...)...)
	command.Env = append(command.Env, "GOMAXPROCS=2") // Each thread's stack counts.
	result := p.Exec(command)
	assert.Positive(p.T, result.Code)
	assert.Contains(p.T, result.Stderr[:min(len(result.Stderr), 2000)], want)
	assert.NotContains(p.T, result.Stderr, "goroutine ")
	p.T.Log(command.ProcessState.UserTime() + command.ProcessState.SystemTime())
}

func numbered(n int, format string) string {
	var out strings.Builder
	for i := range n {
		fmt.Fprintf(&out, format, i+1, i)
	}
	return out.String()
}

// claiming returns the header of a file in a tar, without its content.
func claiming(t testing.TB, name string, size int64) string {
	var out strings.Builder
	require.NoError(t, tar.NewWriter(&out).WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o644, Format: tar.FormatGNU}))
	return out.String()
}

func TestInputPastALimitIsRefusedUnderAMemoryCap(t *testing.T) {
	t.Parallel()
	const spec, hosts, vars, manifest = "spraycan.yaml", "hosts.ini", "group_vars/all.yml", "mine/all.yaml"
	const object = "apiVersion: v1\nkind: A\nmetadata: {name: a}\n"
	many := strings.Repeat
	laughs := "a0: &a0 x\n" + numbered(12, "a%[1]d: &a%[1]d ["+many("*a%[2]d, ", 10)+"]\n")
	longAliases := "a: &a " + many("x", 500_000) + "\nb: [" + many("*a,", 100_000) + "]\n"
	indented := func(yaml string) string { return "name: a\nvars:\n " + strings.ReplaceAll(yaml, "\n", "\n ") }
	template := func(source string) string { return "kube_version: >-\n  " + source + "\n" }
	const tooMany = "limit of 200000 items"
	empties := many("{},", 5<<20) + "{}"
	packed := func(lists []byte) string {
		return unsigned(t, `{"format": 1, "lock": {}, "packed": "`+base64.StdEncoding.EncodeToString(lists)+`"}`)
	}
	for name, c := range map[string]struct{ file, content, want string }{
		"spec size":         {spec, many("#", 1<<20+1), "spraycan.yaml: larger than the limit of 1.0 MiB"},
		"spec nesting":      {spec, indented("a: " + many("[", 70) + many("]", 70)), "limit of 64 levels"},
		"spec aliases":      {spec, indented(laughs), "limit of 200000 values"},
		"spec long aliases": {spec, indented(longAliases), "limit of 8.0 MiB, with aliases expanded"},

		"vars size":         {vars, many("#", 16<<20+1), "all.yml: larger than the limit of 16 MiB"},
		"vars values":       {vars, "a: [" + many("a,", 4<<20) + "]", "limit of 1000000 values"},
		"vars nesting":      {vars, "a: " + many("[", 101) + "a" + many("]", 101), "nested more than 100 deep"},
		"vars aliases":      {vars, laughs, "more than 1000000 values once its aliases are expanded"},
		"vars long aliases": {vars, strings.Replace(longAliases, "&a ", "&a !!str ", 1), "more than 64 MiB once its aliases are expanded"},
		"variable cycle":    {vars, template("{{ a }}") + "a: '{{ kube_version }}'", "defined in terms of itself"},
		"variable chain":    {vars, template("{{ a300 }}") + numbered(300, "a%d: '{{ a%d }}'\n"), "more than 200 deep"},
		"variables in all":  {vars, template("{{ a }}") + "a:\n" + many(`- "{{ 'x' * 4000000 }}"`+"\n", 1000), "limit of 128 MiB once evaluated"},

		"host range":        {hosts, "h[0:999][0:999]", "limit of 100000 hosts"},
		"host name":         {hosts, many("h", 1<<20) + "[0:99999]", "limit of 255 bytes"},
		"vars of a range":   {hosts, "h[0:99998]" + numbered(5000, " v%d=%d"), "limit of 2000000 entries"},
		"number of groups":  {hosts, numbered(10_001, "[g%d_%d]\n"), "limit of 10000 groups"},
		"Jinja source":      {vars, template("{{ 1 }}" + many("x", 1<<20)), "1 MiB"},
		"Jinja nesting":     {vars, template("{{ " + many("(", 5000) + "1" + many(")", 5000) + " }}"), "200"},
		"Jinja range":       {vars, template("{{ range(10 ** 12) | list }}"), "more than 16 MiB or 1048576 items"},
		"Jinja repeat":      {vars, template("{{ 'x' * 10 ** 12 }}"), "more than 16 MiB"},
		"Jinja doubling":    {vars, template("{{ a60 }}") + "a0: x\n" + numbered(60, "a%d: '{{ a%[2]d }}{{ a%[2]d }}'\n"), "more than 16 MiB"},
		"Jinja loops":       {vars, template("{% for i in range(9999) %}{% for j in range(9999) %}{% set a = 'x' * 9999 %}{% endfor %}{% endfor %}"), "too many steps, past the limit of 8388608"},
		"Jinja from_yaml":   {vars, template("{{ ('[' ~ 'a,' * 4000000 ~ ']') | from_yaml }}"), "limit of 1000000 values"},
		"manifest size":     {manifest, "", "limit of 64 MiB"},
		"manifest values":   {manifest, "a: [" + many("a,", 4<<20) + "]", "limit of 1000000 values"},
		"manifest nesting":  {manifest, object + "a: " + many("[", 300) + many("]", 300), "limit of 256 levels"},
		"manifest aliases":  {manifest, object + laughs, "16 times its size with aliases expanded"},
		"unpacked tree":     {"kubespray.tar", claiming(t, "kubespray/big", 5<<30), "limit of 4.0 GiB"},
		"a bundle's header": {"prod.tar", bundleStart(t, 1<<30), "limit of 268435456"},
		"a bundle's lists":  {"prod.tar", unsigned(t, `{"entries": [`+empties+"]}"), tooMany},
		"packed size":       {"prod.tar", packed(inflating(t, `{"artifacts": [`, "{},", 200)), "packed lists: larger than the limit of"},
		"packed lists":      {"prod.tar", packed(inflating(t, `{"artifacts": [`+empties[:3<<20+2]+"]}", " ", 0)), tooMany},
		"a lock's lists":    {"spraycan.lock", `{"artifacts": [` + empties + "]}", tooMany},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newMiniProject(t)
			p.Write(c.file, c.content)
			args := []string{"plan", "--offline"}
			switch c.file {
			case manifest:
				p.Write("mine/addon.yaml", "{name: mine, manifests: all.yaml}")
				if p.spec("addons: [./mine]"); c.content == "" {
					require.NoError(t, os.Truncate(p.Path(manifest), 4<<30-1<<20))
				}
			case "kubespray.tar":
				p.spec("kubespray: {source: kubespray.tar}")
			case "prod.tar":
				args = []string{"inspect", c.file}
			}
			p.refused(c.want, args...)
		})
	}
}

// bundleStart is the fixture's first header, with another size.
func bundleStart(t testing.TB, size int64) string {
	file, err := os.Open("testdata/format1/bundle.tar")
	require.NoError(t, err)
	defer file.Close()
	header, err := tar.NewReader(file).Next()
	require.NoError(t, err)
	header.Size = size
	var out strings.Builder
	require.NoError(t, tar.NewWriter(&out).WriteHeader(header))
	return out.String()
}

// unsigned is as much of a bundle as inspect reads.
func unsigned(t testing.TB, manifest string) string {
	return bundleStart(t, int64(len(manifest))) + manifest + string(make([]byte, -len(manifest)&511))
}

// inflating returns zstd that unpacks to head, and then to so many MiB of a repeated unit.
func inflating(t testing.TB, head, unit string, mebibytes int) []byte {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	require.NoError(t, err)
	frame := encoder.EncodeAll(bytes.Repeat([]byte(unit), 1<<20/len(unit)), nil)
	return append(encoder.EncodeAll([]byte(head), nil), bytes.Repeat(frame, mebibytes)...)
}

func TestWhatUnpacksPastALimitIsRefusedUnderAMemoryCap(t *testing.T) {
	t.Parallel()
	const repo = "https://mirror.example.org/repo"
	signed := func(t *testing.T) *project {
		t.Parallel()
		p := newProject(t)
		key, err := rpmrepo.Vendor(t).Public()
		require.NoError(t, err)
		p.Write("key.asc", string(key))
		return p
	}
	t.Run("apt index", func(t *testing.T) {
		p, index := signed(t), inflating(t, "", "\n", 10_000)
		release, err := rpmrepo.Vendor(t).ClearSign(fmt.Appendf(nil,
			"Suite: a\nCodename: a\nArchitectures: amd64\nComponents: b\nSHA256:\n %x %d b/binary-amd64/Packages.zst\n", sha256.Sum256(index), len(index)))
		require.NoError(t, err)
		p.up.AddFile(repo+"/dists/a/InRelease", release)
		p.up.AddFile(repo+"/dists/a/b/binary-amd64/Packages.zst", index)
		p.spec("nodes: {os: debian-12, repos: {url: " + repo + ", suites: a, components: b, key: key.asc}}\nextra: {packages: a}")
		p.refused("Packages.zst: larger than the limit of 512 MiB once unpacked", "lock")
	})
	for name, c := range map[string]struct{ kind, head, unit, extra, want string }{
		"rpm index":   {"primary", "", " ", "<open-size>99000000000</open-size>", "limit of 16 GiB once unpacked"},
		"rpm element": {"primary", "<metadata>", " ", "", "an element of more than 4 MiB"},
		"rpm package": {"primary", "<metadata><package>", "<file>/ab</file>", "", "limit of 1000000 XML tags"},
		"rpm modules": {"modules", "", "#", "", "limit of 64 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			p, repomd := signed(t), "<repomd>"
			indexes := map[string][]byte{"primary": inflating(t, "<metadata/>", " ", 0)}
			indexes[c.kind] = inflating(t, c.head, c.unit, 10_000)
			for kind, index := range indexes {
				p.up.AddFile(repo+"/"+kind+".zst", index)
				repomd += fmt.Sprintf(`<data type=%[1]q><checksum type="sha256">%x</checksum><location href="%[1]s.zst"/>%[3]s</data>`, kind, sha256.Sum256(index), c.extra)
			}
			p.up.AddFile(repo+"/repodata/repomd.xml", []byte(repomd+"</repomd>"))
			p.spec("nodes: {os: rocky-9, repos: {url: " + repo + ", key: key.asc}}\nextra: {packages: a}")
			p.refused(c.want, "lock")
		})
	}
	t.Run("chart", func(t *testing.T) {
		t.Parallel()
		var archive bytes.Buffer
		zipped := gzip.NewWriter(&archive)
		about := fmt.Sprintf("%-512s", "name: web\nversion: 1.0.0\n")
		fmt.Fprint(zipped, claiming(t, "web/Chart.yaml", 512), about, claiming(t, "web/big", 1<<30))
		require.NoError(t, zipped.Close())
		p := newProject(t)
		p.up.AddChart(chartRepo, "web", "1.0.0", archive.Bytes())
		p.spec("extra: {charts: {repo: " + chartRepo + ", name: web, version: 1.0.0}}")
		p.refused("limit of 100 MiB, packed or unpacked", "lock")
	})
}
