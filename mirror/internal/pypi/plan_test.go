package pypi

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/need"
)

func TestPlanChoosesThePythonThatAnsibleNeeds(t *testing.T) {
	for requirements, want := range map[string]string{
		"ansible==6.7.0": "3.10", "ansible==8.5.0": "3.11", "ansible==9.13.0": "3.12", "Ansible == 11.13.0": "3.12",
		"ansible==13.0.0": "3.12", "ansible_core~=2.22.0": "3.13", "ansible-lint==6.0": "3.12", "ansible>=2.5": "3.12", "# nothing": "",
	} {
		python, _, err := Plan(Request{Requirements: []byte(requirements)})
		require.NoError(t, err)
		assert.Equal(t, want, python, requirements)
	}
}

func TestPlanReadsEveryRelease(t *testing.T) {
	paths, err := filepath.Glob(need.Shared(t, "kubespray/fixtures/*/requirements.txt"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		requirements, err := os.ReadFile(path)
		require.NoError(t, err)
		_, needs, err := Plan(Request{Requirements: requirements})
		require.NoError(t, err, path)
		assert.Regexp(t, `python ansible[=>]=\d`, fmt.Sprint(needs))
	}
}

func TestPlanChangesWithAllThatMatters(t *testing.T) {
	a := []byte("a")
	var seen [][]manifests.Need
	for _, request := range []Request{
		{Requirements: a},
		{Requirements: a, Controller: manifests.Controller{Disabled: true}},
		{Requirements: a, Arch: "arm64"},
		{Requirements: a, Extra: []string{"b"}},
		{Requirements: []byte("a --hash=sha256:00")},
		{Requirements: a, Controller: manifests.Controller{Python: "3.11"}},
		{Requirements: a, Controller: manifests.Controller{Python: "system-3.11"}},
		{Requirements: a, Controller: manifests.Controller{Python: "system-3.12"}},
		{Requirements: a, Controller: manifests.Controller{Index: "https://me:secret@example.org/simple"}},
	} {
		_, needs, err := Plan(request)
		require.NoError(t, err)
		assert.NotContains(t, seen, needs)
		for _, need := range needs {
			assert.NotContains(t, need.Why, "secret")
		}
		seen = append(seen, needs)
	}
}

func TestPlanIgnoresHowTheFileWasSaved(t *testing.T) {
	_, want, err := Plan(Request{Requirements: []byte("a==1 --hash=sha256:00\nb[c]>=2; os_name == 'posix'")})
	require.NoError(t, err)
	_, got, err := Plan(Request{Requirements: []byte("\ufeff# why \\\r\n\r\nb[c]>=2;\tos_name == 'posix'  # why\r\na==1 \\\r\n    --hash=sha256:00\r\n")})
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

func TestPlanReportsAllProblems(t *testing.T) {
	_, _, err := Plan(Request{
		Requirements: []byte("ansible==11.13.0\n-r more.txt\n"),
		Extra:        []string{"a @ git+https://me:secret@example.org/a.git", "./local", "two words"},
		Controller:   manifests.Controller{Python: "system-3.6", Index: "example.org"},
	})
	require.ErrorIs(t, err, fault.Usage)
	for _, want := range []string{
		`"-r more.txt" is an option`, "URL of a wheel of a", `"./local" is not a requirement`, `"two words" is not`, "controller.index",
		"ansible==11.13.0 needs Python 3.11 or later, but controller.python is system-3.6",
	} {
		assert.ErrorContains(t, err, want)
	}
	assert.NotContains(t, err.Error(), "secret")
	_, _, err = Plan(Request{Controller: manifests.Controller{Python: "3.7"}})
	assert.ErrorContains(t, err, "no portable Python 3.7")
}

func TestUVIsNeverGivenAnOptionOrASecondLine(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", "a", "==1", "-e", " ", "\n", "\r", "\\", "#", ";", "@", "[x]", "--hash=x", "http://h/a-1-py3-none-any.whl"})
	rapid.Check(t, func(t *rapid.T) {
		input := strings.Join(rapid.SliceOfN(pieces, 0, 8).Draw(t, "pieces"), "")
		requirements, _ := parseRequirements([]byte(input), []string{input})
		for _, r := range requirements {
			require.Regexp(t, `^[a-z][^\r\n]*$`, r.forUV)
		}
	})
}
