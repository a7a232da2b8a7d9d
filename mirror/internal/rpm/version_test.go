package rpm

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spraycan/spraycan/test/need"
)

func TestVersionsAscend(t *testing.T) {
	ascending := strings.Fields("1.0~~ 1.0~rc1 1.0 1.0^ 1.0^git1 1.0a 1.0.1 1.2 1.10 1.99999999999999999999999 2-1 2-1.el9 2-2 1:0.1 10:0")
	for i := 1; i < len(ascending); i++ {
		assert.Negative(t, parseEVR(ascending[i-1]).compare(parseEVR(ascending[i])), ascending[i])
		assert.Positive(t, parseEVR(ascending[i]).compare(parseEVR(ascending[i-1])), ascending[i])
	}
	assert.Zero(t, parseEVR("0:1.01_a").compare(parseEVR("1.1a-7")))
}

func TestVersionsCompareAsInRPM(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := strings.Fields("0 1 2 10 01 a b Z rc . . _ + ~ ^ 18446744073709551616")
	extend := func(s string) string {
		for range 1 + random.IntN(3) {
			s += pieces[random.IntN(len(pieces))]
		}
		return s
	}
	var pairs, ours list
	for range 20_000 {
		common := extend("")[:random.IntN(2)]
		a, b := extend(common), extend(common)
		pairs, ours = append(pairs, a+" "+b), append(ours, a+" "+b+" "+strconv.Itoa(compareVersions(a, b)))
	}
	path := filepath.Join(t.TempDir(), "pairs")
	require.NoError(t, os.WriteFile(path, []byte(strings.Join(pairs, "\n")), 0o644))
	script := fmt.Sprintf(`%%{lua: for line in io.lines(%q) do io.write(line, " ", rpm.vercmp(line:match("(.+) (.+)")), "\n") end}`, path)
	out, err := exec.Command(need.Tool(t, "rpm"), "--eval", script).Output()
	require.NoError(t, err)
	theirs := strings.Split(strings.TrimSpace(string(out)), "\n")
	require.Len(t, theirs, len(ours))
	for i := range ours {
		require.Equal(t, theirs[i], ours[i])
	}
}

func TestMalformedDependenciesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"(a or b":                        "closing parenthesis",
		"(a or b and c)":                 `found "and"`,
		"(a if b else c else d)":         `found "else"`,
		"()":                             "a name is missing",
		"a >=":                           "a version is missing",
		"a b":                            `unexpected "b"`,
		strings.Repeat("(", 1e6) + "a b": "nests deeper than 32",
	} {
		_, err := parseDependency(text)
		assert.ErrorContains(t, err, want)
	}
}

func TestAnEndlessElementIsRefused(t *testing.T) {
	_, err := readPrimary(strings.NewReader("<metadata>" + strings.Repeat("a", maxTagSize)))
	assert.EqualError(t, err, "it has an element of more than 4 MiB")
}

func TestPackagesSurviveTheLock(t *testing.T) {
	word := rapid.StringMatching(`[a-z][a-z<>&'"=+.é-]{0,6}(\(x86-64\))?`)
	version := rapid.StringMatching(`([1-9]:)?[0-9][a-z0-9.~^]{0,4}(-[0-9])?`)
	plain := rapid.Custom(func(t *rapid.T) string {
		return word.Draw(t, "name") + " " + rapid.SampledFrom(list{"<", "<=", "=", ">=", ">"}).Draw(t, "sense") + " " + version.Draw(t, "version")
	})
	rich := rapid.Map(rapid.SliceOfN(plain, 3, 3), func(s list) string { return fmt.Sprintf("(%s if (%s with %s))", s[0], s[1], s[2]) })
	rapid.Check(t, func(t *rapid.T) {
		p := &pkg{
			name: word.Draw(t, "name"), arch: "noarch", evr: parseEVR(version.Draw(t, "version")), hash: "sha256", checksum: "ab",
			location: word.Draw(t, "location"), summary: word.Draw(t, "summary"), files: list{"/" + word.Draw(t, "file")},
		}
		for _, text := range rapid.SliceOf(rapid.OneOf(word, plain, rich)).Draw(t, "dependencies") {
			d, err := parseDependency(text)
			require.NoError(t, err)
			require.Equal(t, text, d.String())
			kind := relation(rapid.IntRange(int(requires), int(enhances)).Draw(t, "relation"))
			d.pre, p.related[kind] = rapid.Bool().Draw(t, "pre"), append(p.related[kind], d)
		}
		document := "<metadata>" + p.primaryXML() + "</metadata>"
		read, err := readPrimary(strings.NewReader(document))
		require.NoError(t, err)
		require.Equal(t, []*pkg{p}, read)
		_, err = readPrimary(strings.NewReader(document[:rapid.IntRange(0, len(document)-2).Draw(t, "cut")]))
		require.Error(t, err)
	})
}
