package jinja

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/need"
)

var update = flag.Bool("update", false, "write Ansible's values to "+casesFile)

const (
	casesFile = "testdata/cases.txt"
	arrow     = " => "
)

type testCase struct {
	line         int
	source, want string
}

func readCases(t testing.TB) (cases []testCase, lines []string) {
	content, err := os.ReadFile(casesFile)
	require.NoError(t, err)
	lines = strings.Split(string(content), "\n")
	for i, line := range lines {
		if line != "" && !strings.HasPrefix(line, "# ") {
			source, want, ok := strings.Cut(line, arrow)
			require.True(t, ok, line)
			cases = append(cases, testCase{i, strings.ReplaceAll(source, "⏎", "\n"), want})
		}
	}
	return cases, lines
}

// lazyScope renders its variables when they are read, as an inventory does.
type lazyScope struct{ raw *Dict }

func readScope(t testing.TB) lazyScope {
	content, err := os.ReadFile("testdata/vars.yml")
	require.NoError(t, err)
	vars, err := render("{{ content | from_yaml }}", Vars{"content": string(content)})
	require.NoError(t, err)
	return lazyScope{dictOf(vars)}
}

func (s lazyScope) Raw(name string) (Value, bool) { return s.raw.Get(name) }

func (s lazyScope) Lookup(name string) (_ Value, _ bool, err error) {
	defer catch(&err)
	raw, ok := s.Raw(name)
	return mapLeaves(raw, func(leaf Value) Value {
		if source, ok := leaf.(string); ok && IsTemplate(source) {
			return must(render(source, s))
		}
		return leaf
	}), ok, nil
}

func render(source string, scope Scope) (Value, error) {
	template, err := Parse(source)
	if err != nil {
		return nil, err
	}
	return template.Render(scope)
}

func outcome(v Value, err error) string {
	if _, ok := errors.AsType[*UndefinedError](err); ok {
		return "undefined"
	}
	if _, ok := errors.AsType[*UnsupportedError](err); ok {
		return "unsupported"
	}
	if err != nil {
		return "error"
	}
	return Repr(v)
}

func TestCases(t *testing.T) {
	cases, _ := readCases(t)
	scope := readScope(t)
	for _, c := range cases {
		v, err := render(c.source, scope)
		if got := outcome(v, err); got != c.want {
			t.Errorf("%s:%d: %s\nwant %s\ngot  %s (%v)", casesFile, c.line+1, c.source, c.want, got, err)
		}
	}
}

func TestCasesAgreeWithAnsible(t *testing.T) {
	cases, lines := readCases(t)
	outcomes := ansibleOutcomes(t, cases)
	require.Len(t, outcomes, len(cases))
	for i, c := range cases {
		if *update {
			lines[c.line] = strings.TrimSuffix(lines[c.line], c.want) + outcomes[i]
		} else {
			assert.Equal(t, outcomes[i], c.want, c.source)
		}
	}
	if *update {
		require.NoError(t, os.WriteFile(casesFile, []byte(strings.Join(lines, "\n")), 0o644))
	}
}

func ansibleOutcomes(t *testing.T, cases []testCase) (outcomes []string) {
	playbook, dir := need.Tool(t, "ansible-playbook"), t.TempDir()
	varsFile, outcomesFile := filepath.Join(dir, "cases.json"), filepath.Join(dir, "outcomes.json")
	vars := map[string]Value{"case_count": len(cases), "outcomes_file": outcomesFile}
	for i, c := range cases {
		vars[fmt.Sprint("case_", i)] = c.source
	}
	content, err := json.Marshal(vars)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(varsFile, content, 0o600))

	command := exec.CommandContext(t.Context(), playbook, "-e", "@"+varsFile, "testdata/playbook.yml")
	command.Env = append(os.Environ(), "LC_ALL=C.UTF-8", "ANSIBLE_HOME="+dir, "ANSIBLE_REMOTE_TMP="+dir)
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)

	content, err = os.ReadFile(outcomesFile)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(content, &outcomes))
	return outcomes
}
