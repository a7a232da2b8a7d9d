package ansible

import (
	"encoding/base64"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/txtar"

	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/test/need"
)

var update = flag.Bool("update", false, "rewrite testdata/*.want from ansible-playbook")

// unpack writes a txtar archive into a new working directory.
func unpack(t *testing.T, archive string) {
	t.Helper()
	files, err := txtar.FS(txtar.Parse([]byte(archive)))
	require.NoError(t, err)
	t.Chdir(t.TempDir())
	require.NoError(t, os.CopyFS(".", files))
}

func contents(name string) string {
	data, _ := os.ReadFile(name) // A case may leave a file out.
	return string(data)
}

// forEachCase runs test in each archive of testdata, with its probes as one template that prints a line for each.
func forEachCase(t *testing.T, test func(t *testing.T, probe, wantFile string)) {
	dir, err := filepath.Abs("testdata")
	require.NoError(t, err)
	archives, err := filepath.Glob(filepath.Join(dir, "*.txtar"))
	require.NoError(t, err)
	require.NotEmpty(t, archives)
	for _, archive := range archives {
		t.Run(filepath.Base(archive), func(t *testing.T) {
			unpack(t, contents(archive))
			var lines []string
			for probe := range strings.Lines(contents("probes")) {
				lines = append(lines, fmt.Sprintf("inventory_hostname ~ ' ' ~ [%s]", strings.TrimSpace(probe)))
			}
			test(t, "["+strings.Join(lines, ", ")+"] | join('|')", strings.TrimSuffix(archive, ".txtar")+".want")
		})
	}
}

func tabulate(hosts []string) string {
	slices.Sort(hosts)
	return strings.ReplaceAll(strings.Join(hosts, "|"), "|", "\n") + "\n"
}

func loadPlay(extraVars string, sources ...string) (*Play, error) {
	extra, _, err := ParseVars("extra", extraVars, FromExtraVars)
	if err != nil {
		return nil, err
	}
	inv, err := LoadInventory(nil, sources...)
	if err != nil {
		return nil, err
	}
	return NewPlay(inv, "all", Dir{}, extra)
}

func probeHosts(t *testing.T, probe string) string {
	t.Helper()
	play, err := loadPlay(contents("extra"), strings.Fields(contents("sources"))...)
	require.NoError(t, err)
	var hosts []string
	for _, host := range play.Hosts {
		value, err := play.Scope(host, Context{}).Render("{{ " + probe + " }}")
		require.NoError(t, err)
		hosts = append(hosts, jinja.Str(value))
	}
	return tabulate(hosts)
}

func TestUntidyInventories(t *testing.T) {
	forEachCase(t, func(t *testing.T, probe, wantFile string) {
		assert.Equal(t, contents(wantFile), probeHosts(t, probe))
	})
}

func TestWindowsLineEndsAndByteOrderMarksChangeNothing(t *testing.T) {
	forEachCase(t, func(t *testing.T, probe, wantFile string) {
		require.NoError(t, filepath.WalkDir(".", func(name string, entry os.DirEntry, err error) error {
			if err != nil || entry.IsDir() || filepath.Dir(name) == "." {
				return err
			}
			mark := ""
			if filepath.Ext(name) == ".yml" { // Ansible takes one only in YAML.
				mark = "\ufeff"
			}
			return os.WriteFile(name, []byte(mark+strings.ReplaceAll(contents(name), "\n", "\r\n")), 0o600)
		}))
		assert.Equal(t, contents(wantFile), probeHosts(t, probe))
	})
}

// The playbook has only a debug task, which connects to no host.
func TestRealAnsibleAgrees(t *testing.T) {
	playbook := need.Tool(t, "ansible-playbook")
	forEachCase(t, func(t *testing.T, probe, wantFile string) {
		play := fmt.Sprintf(`[{hosts: all, gather_facts: false, connection: local, tasks: [{debug: {msg: "PROBE {{ (%s) | b64encode }}"}}]}]`, probe)
		require.NoError(t, os.WriteFile("play.yml", []byte(play), 0o600))
		inv, err := LoadInventory(nil, strings.Fields(contents("sources"))...)
		require.NoError(t, err)
		args := []string{"play.yml"}
		for _, source := range inv.Sources {
			args = append(args, "-i", source)
		}
		if contents("extra") != "" {
			args = append(args, "-e", "@extra")
		}
		command := exec.CommandContext(t.Context(), playbook, args...)
		command.Env = append(os.Environ(), "ANSIBLE_HOME="+t.TempDir(), "LC_ALL=C.UTF-8")
		output, err := command.CombinedOutput()
		require.NoError(t, err, string(output))
		var hosts []string
		for _, match := range regexp.MustCompile(`"PROBE (\S+)"`).FindAllSubmatch(output, -1) {
			decoded, err := base64.StdEncoding.DecodeString(string(match[1]))
			require.NoError(t, err)
			hosts = append(hosts, string(decoded))
		}
		if *update {
			require.NoError(t, os.WriteFile(wantFile, []byte(tabulate(hosts)), 0o600))
		}
		assert.Equal(t, contents(wantFile), tabulate(hosts))
	})
}
