package manifests

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spraycan/spraycan/internal/fault"
)

const twoHostsSurvey = `{
  "format": 1,
  "hosts": [{"name": "a", "os": "rocky-9.4", "arch": "amd64"}, {"name": "b", "os": "rocky-9.5", "arch": "amd64"}],
  "packages": [
    {"hosts": ["a", "b"], "installed": ["vim 2:9.1-1.el9 x86_64"]},
    {"hosts": ["b"], "installed": ["libstdc++ 11^git1~rc-1 i686 held"]}
  ]
}
`

func loadSurveyText(t *testing.T, content string) (*Survey, error) {
	path := filepath.Join(t.TempDir(), "survey.json")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
	return LoadSurvey(path)
}

func TestASurveyedHostBelongsToItsMinorReleaseFirst(t *testing.T) {
	survey, err := loadSurveyText(t, "\ufeff"+strings.ReplaceAll(twoHostsSurvey, "\n", "\r\n"))
	require.NoError(t, err)
	nodes := []Node{{OS: "rocky-9", Arch: "arm64"}, {OS: "rocky-9", Arch: "amd64"}, {OS: "rocky-9.4", Arch: "amd64"}}
	vim := InstalledPackage{Name: "vim", Version: "2:9.1-1.el9", Arch: "x86_64"}
	held := InstalledPackage{Name: "libstdc++", Version: "11^git1~rc-1", Arch: "i686", Held: true}
	surveys := []*Survey{survey, survey}
	assert.Empty(t, Installations(surveys, nodes, 0))
	assert.Equal(t, []Installation{{Packages: []InstalledPackage{held, vim}}}, Installations(surveys, nodes, 1))
	assert.Equal(t, []Installation{{Packages: []InstalledPackage{vim}}}, Installations(surveys, nodes, 2))
}

func TestAnEditThatWouldLosePackagesIsRefused(t *testing.T) {
	for _, c := range []struct{ old, edited, message string }{
		{`"format": 1`, `"format": 2`, "use a newer spraycan"},
		{`"format": 1,`, ``, "not a survey"},
		{`"packages"`, `"pakages"`, `the host "a" has no packages`},
		{`"name": "b"`, `"name": "a"`, "listed twice"},
		{`"name": "b"`, `"name": "c"`, `packages are listed for "b"`},
		{`"hosts": ["b"]`, `"hosts": []`, "names no hosts"},
		{`"os": "rocky-9.4", `, ``, "needs an os and an arch"},
		{` x86_64`, ``, "NAME VERSION ARCH"},
		{`"]},`, `"]}`, "line 6"},
	} {
		_, err := loadSurveyText(t, strings.Replace(twoHostsSurvey, c.old, c.edited, 1))
		assert.ErrorIs(t, err, fault.Usage, c.edited)
		assert.ErrorContains(t, err, c.message)
	}
}

func TestASurveyIsReadWholeOrNotAtAll(t *testing.T) {
	installed := rapid.Custom(func(t *rapid.T) InstalledPackage {
		return InstalledPackage{
			Name:    rapid.StringMatching(`[a-zA-Z0-9][a-z0-9_.+-]{0,20}`).Draw(t, "name"),
			Version: rapid.StringMatching(`([0-9]:)?[0-9][a-z0-9_.+~^-]{0,20}`).Draw(t, "version"),
			Arch:    rapid.SampledFrom([]string{"all", "amd64", "x86_64"}).Draw(t, "arch"),
			Held:    rapid.Bool().Draw(t, "held"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.String().Draw(t, "host")
		survey := &Survey{
			Format:   SurveyFormat,
			Hosts:    []SurveyedHost{{Name: name, OS: "debian-13", Arch: "amd64"}},
			Packages: []PackageGroup{{[]string{name}, rapid.SliceOfN(installed, 1, 5).Draw(t, "packages")}},
		}
		var file bytes.Buffer
		require.NoError(t, survey.Write(&file))
		again, err := parseSurvey(file.Bytes())
		require.NoError(t, err)
		require.Equal(t, survey, again)
		_, err = parseSurvey(file.Bytes()[:rapid.IntRange(0, file.Len()-2).Draw(t, "cut")])
		require.ErrorContains(t, err, "cut or damaged")
	})
}
