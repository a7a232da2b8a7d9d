package ansiblecfg

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestSettingsAreReadBackFromAnyLayout(t *testing.T) {
	name, line := rapid.StringMatching(`[a-z][a-z_.]{0,4}`), rapid.StringMatching(`[a-z/\[][a-z:=#;\]]{0,6}( [a-z#])?`)
	rapid.Check(t, func(t *rapid.T) {
		pick := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "choice") }
		end := func() string { return pick("", " ", " ; why") + "\n" }
		file, want := "", map[[2]string]string{}
		for _, section := range rapid.SliceOfNDistinct(name, 0, 3, rapid.ID).Draw(t, "sections") {
			file += "[" + section + "]" + end()
			indent := pick("", "  ")
			for _, key := range rapid.SliceOfNDistinct(name, 0, 3, rapid.ID).Draw(t, "keys") {
				lines := rapid.SliceOfN(line, 1, 3).Draw(t, "value")
				want[[2]string{section, key}] = strings.Join(lines, "\n")
				file += indent + pick(key, strings.ToUpper(key)) + pick("=", " = ", ": ") + strings.Join(lines, end()+indent+pick(" ", "\t")) + end()
				file += pick("", "\n", "# a = b\n", "    ; c\n")
			}
		}
		require.Equal(t, want, parseConfig(file), file)
	})
}
