package aptsources

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/need"
)

func machine(t *testing.T, files map[string]string) string {
	tree, root := fstest.MapFS{}, t.TempDir()
	for name, content := range files {
		tree["etc/apt/"+name] = &fstest.MapFile{Data: []byte(content)}
	}
	require.NoError(t, os.CopyFS(root, tree))
	return root
}

const stanzas = `# comment
Types: deb deb-src
URIs: mirror+file:///etc/apt/mirrors/security.list
# comment
Suites: bookworm-security
Components: main
Signed-By: /usr/share/keyrings/debian-archive-keyring.gpg

Types: deb
URIs: https://off.example.org
Suites: bookworm
Enabled: No


types: deb
uris: https://vendor.example.org
suites: bookworm
components: main
signed-by:
 -----BEGIN PGP PUBLIC KEY BLOCK-----
 .
 AAAA
 -----END PGP PUBLIC KEY BLOCK-----`

func TestRead(t *testing.T) {
	sources, err := Read(machine(t, map[string]string{
		"sources.list": "\ufeffdeb https://me:secret@mirror.example.org/debian/ bookworm main non-free-firmware # comment\r\n\r\n" +
			"deb\thttps://mirror.example.org/debian bookworm-updates main non-free-firmware\n" +
			"deb https://mirror.example.org/debian bookworm-backports main non-free-firmware\n" +
			"#deb https://off.example.org a b\ndeb-src https://source.example.org a b\ndeb cdrom:[Debian 12 DVD]/ bookworm main\n",
		"sources.list.d/a.list":      "deb [ arch=amd64 signed-by=/a.gpg,/b.asc ] http://flat.example.org ./\n",
		"sources.list.d/a.list.save": "deb http://off.example.org ./\n",
		"sources.list.d/b.sources":   stanzas,
		"mirrors/security.list":      "# comment\nhttps://security.example.org\tpriority:1\n",
	}))
	require.NoError(t, err)
	main, both := []string{"main"}, []string{"main", "non-free-firmware"}
	assert.Equal(t, []manifests.Repo{
		{URL: "https://mirror.example.org/debian", Suites: []string{"bookworm", "bookworm-updates", "bookworm-backports"}, Components: both},
		{URL: "http://flat.example.org", Suites: []string{"./"}, Components: []string{}, Keys: []string{"/a.gpg", "/b.asc"}},
		{URL: "https://security.example.org", Suites: []string{"bookworm-security"}, Components: main, Keys: []string{"/usr/share/keyrings/debian-archive-keyring.gpg"}},
		{URL: "https://vendor.example.org", Suites: []string{"bookworm"}, Components: main, Keys: []string{
			"-----BEGIN PGP PUBLIC KEY BLOCK-----\n\nAAAA\n-----END PGP PUBLIC KEY BLOCK-----\n",
		}},
	}, sources)

	assert.Equal(t, []manifests.Repo{
		{URL: "https://mirror.example.org/debian", Suites: []string{"bullseye", "bullseye-updates"}, Components: main},
		{URL: "https://security.example.org", Suites: []string{"bullseye-security"}, Components: main},
	}, Debian(sources, "debian-11"))
	assert.Empty(t, Debian(sources, "ubuntu-24.04"))
}

func TestAVendorsStableIsNotDebians(t *testing.T) {
	sources, err := Read(machine(t, map[string]string{
		"sources.list": "deb [arch=amd64] https://vendor.example.org/browser/deb/ stable main\ndeb https://mirror.example.org/debian stable main\n",
	}))
	require.NoError(t, err)
	assert.Equal(t, []manifests.Repo{{URL: "https://mirror.example.org/debian", Suites: []string{"trixie"}, Components: []string{"main"}}}, Debian(sources, "debian-13"))
}

func TestAVendorIsToldFromDebianByTheOriginThatRealAptHasSeen(t *testing.T) {
	need.Tool(t, "apt-get")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		origin, file, _ := strings.Cut(r.URL.Path[1:], "/")
		switch path.Base(file) {
		case "Release":
			fmt.Fprintf(w, "Origin: %s\nCodename: bookworm\nDate: Sat, 10 Jun 2023 00:00:00 UTC\n", origin)
			fmt.Fprintf(w, "SHA256:\n %x 0 main/binary-amd64/Packages\n", sha256.Sum256(nil))
		case "Packages":
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	vendor := strings.Replace(server.URL, "://", "://me:secret@", 1) + "/Some_Vendor~1/"
	root := machine(t, map[string]string{
		"sources.list": fmt.Sprintf("deb [trusted=yes arch=amd64] %s bookworm main\n", vendor) +
			fmt.Sprintf("deb [trusted=yes arch=amd64] %s/Debian bookworm main\n", server.URL),
		"apt.conf": `Acquire::http::Proxy "DIRECT"; Debug::NoLocking "true";`,
	})
	require.NoError(t, os.MkdirAll(root+"/var/lib/apt/lists/partial", 0o755))
	require.NoError(t, os.WriteFile(root+"/first.conf", fmt.Appendf(nil, "Dir %q;\n", root), 0o644))
	update := exec.Command("apt-get", "update")
	update.Env = append(os.Environ(), "APT_CONFIG="+root+"/first.conf")
	output, err := update.CombinedOutput()
	require.NoError(t, err, string(output))

	sources, err := Read(root)
	require.NoError(t, err)
	want := manifests.Repo{URL: server.URL + "/Debian", Suites: []string{"trixie"}, Components: []string{"main"}}
	assert.Equal(t, []manifests.Repo{want}, Debian(sources, "debian-13"))
}

func TestMachineWithoutApt(t *testing.T) {
	sources, err := Read(t.TempDir())
	assert.NoError(t, err)
	assert.Empty(t, sources)
}

func TestErrorsNameTheFileAndNoPassword(t *testing.T) {
	_, err := Read(machine(t, map[string]string{
		"sources.list":             "\ndeb https://me:secret@mirror.example.org\n",
		"sources.list.d/a.sources": "Types deb\n",
	}))
	assert.ErrorContains(t, err, "sources.list: line 2 is not")
	assert.ErrorContains(t, err, "a.sources: ")
	assert.NotContains(t, err.Error(), "secret")
}

func TestLinesAndStanzasGiveTheSameSources(t *testing.T) {
	word := rapid.StringMatching(`[a-z][a-z-]{0,5}`)
	rapid.Check(t, func(t *rapid.T) {
		pick := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "choice") }
		var want []manifests.Repo
		var lines, stanzas string
		for range rapid.IntRange(0, 4).Draw(t, "sources") {
			repo := manifests.Repo{
				URL: pick("https://example.org/", "http://[fd00::5]:81/") + word.Draw(t, "path"), Suites: []string{word.Draw(t, "suite")},
				Components: rapid.SliceOfN(word, 1, 3).Draw(t, "components"),
			}
			kind, gap, options, field := pick("deb", "deb-src"), pick(" ", "\t", "  "), pick("", "[arch=amd64] "), ""
			if rapid.Bool().Draw(t, "signed") {
				repo.Keys = []string{"/" + word.Draw(t, "key")}
				options, field = pick("[", "[ arch=amd64 ")+"signed-by="+repo.Keys[0]+pick("] ", " ] "), "Signed-By: "+repo.Keys[0]+"\n"
			}
			lines += pick("", " ") + strings.Join(append([]string{kind, options + repo.URL, repo.Suites[0]}, repo.Components...), gap) + pick("\n", " # why\n\n")
			stanzas += fmt.Sprintf("Types: %s\n%s: %s\nSuites: %s\nComponents: %s\n%s\n%s", kind, pick("URIs", "uris"), repo.URL, repo.Suites[0],
				strings.Join(repo.Components, pick(gap, "\n ")), field, pick("", "\n", "# why\n", "# why\n\n"))
			if kind == "deb" {
				want = append(want, repo)
			}
		}
		fromLines, err := parseLines(lines)
		require.NoError(t, err)
		require.Equal(t, want, fromLines, lines)
		fromStanzas, err := parseStanzas(stanzas)
		require.NoError(t, err)
		require.Equal(t, want, fromStanzas, stanzas)
	})
}
