package deploy

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/kubespray/ansible"
	"github.com/spraycan/spraycan/internal/kubespray/jinja"
)

func parsed(t *testing.T, line string) arguments {
	args, err := parseArguments(strings.Fields(line))
	require.NoError(t, err)
	return args
}

func TestOnlyKubesprayGetsTheChoiceOfTasks(t *testing.T) {
	args := parsed(t, "-t a -tb --tags=c --tag d -l cp1 --skip-tags e --step --start-at-task f --timeout 5 -Kt g --become --ssh-extra-args=-t")
	assert.Equal(t, strings.Fields("-l cp1 --timeout 5 -K --become --ssh-extra-args=-t"), args.forAnyPlaybook())
	t.Setenv("ANSIBLE_RUN_TAGS", "apps")
	assert.Equal(t, []string{"--tags=all"}, arguments{}.forAnyPlaybook())
	assert.True(t, arguments{}.partial())
}

func TestEverySpellingOfAPartialRunHoldsThePin(t *testing.T) {
	for _, line := range []string{"--limit=cp1", "--lim cp1", "-bl cp1", "-vvlcp1", "--skip-tags upgrade", "--step"} {
		assert.True(t, parsed(t, line).partial(), line)
	}
	for _, line := range []string{"-C", "-DC", "-vvCD", "--che", "--list-t"} {
		assert.True(t, parsed(t, line).changeNothing(), line)
	}
	whole := parsed(t, "--timeout 5 -vv -uCarl --connection ssh --vault-password-file lock")
	assert.False(t, whole.partial() || whole.changeNothing())
}

func TestLimitsAreReadInAnySpellingAndTagsAreDropped(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var words, limits []string
		for range rapid.IntRange(0, 6).Draw(t, "options") {
			value := rapid.StringMatching(`[ltC][ltC=, -]{0,4}`).Draw(t, "value")
			name := rapid.SampledFrom([]string{"limit", "tags", "user", "extra-vars"}).Draw(t, "name")
			short, long := rapid.SampledFrom([]string{"-", "-v", "-bK"}).Draw(t, "before")+name[:1], "--"+name[:rapid.IntRange(3, len(name)).Draw(t, "letters")]
			words = append(words, rapid.SampledFrom([][]string{{short, value}, {short + value}, {long, value}, {long + "=" + value}}).Draw(t, "spelling")...)
			if name == "limit" {
				limits = append(limits, value)
			}
		}
		args, err := parseArguments(words)
		require.NoError(t, err)
		require.Equal(t, limits, args.limits())
		require.False(t, args.changeNothing())
		kept, err := parseArguments(args.forAnyPlaybook())
		require.NoError(t, err)
		require.Equal(t, limits, kept.limits())
		require.False(t, kept.has("-t", "--tags"))
	})
}

func TestAWordThatAnsibleWouldRunIsRefused(t *testing.T) {
	for _, line := range []string{"other/cluster.yml", "-v cluster.yml", "-e a=1 b=2", "-- x", "--limit"} {
		_, err := parseArguments(strings.Fields(line))
		assert.Equal(t, 2, fault.ExitCode(err), line)
	}
}

func TestExtraVarsAreReadAsAnsibleDoes(t *testing.T) {
	file := filepath.Join(t.TempDir(), "vars.yml")
	require.NoError(t, os.WriteFile(file, []byte("\ufeff---\r\na: &on yes\r\nb: *on\r\ne: first\r\n"), 0o600))
	extra, err := readExtraVars([]string{"@" + file, `c="x y" d={{ a }} e=1.30`, `{"a": [1]}`}, nil)
	require.NoError(t, err)
	merged, err := extra.merged()
	require.NoError(t, err)
	vars, _, err := ansible.ParseVars("-e", merged, ansible.FromExtraVars)
	require.NoError(t, err)
	for name, want := range map[string]string{"a": "[1]", "b": "True", "c": "'x y'", "d": "'{{ a }}'", "e": "'1.30'"} {
		assert.Equal(t, want, jinja.Repr(vars[name].Value))
	}
}

func TestLogLosesColoursThatSpanWrites(t *testing.T) {
	var screen, file strings.Builder
	j := newJournal(Console{Out: &screen}, &file)
	const line = "\x1b[0;32mok\x1b[0m\n"
	for i := range len(line) {
		_, _ = j.Out.Write([]byte{line[i]})
	}
	assert.Equal(t, line, screen.String())
	assert.Equal(t, "ok\n", file.String())
}
