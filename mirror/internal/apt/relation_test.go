package apt

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestDependenciesAreReadBackHoweverTheyAreSpaced(t *testing.T) {
	relations := rapid.Custom(func(t *rapid.T) relation {
		r := relation{
			name: rapid.StringMatching(`[a-z0-9][a-z0-9.+-]{1,5}`).Draw(t, "name"), arch: rapid.SampledFrom([]string{"", "any", "i386"}).Draw(t, "arch"),
			op: rapid.SampledFrom([]string{"", "<<", "<=", "=", ">=", ">>"}).Draw(t, "op"),
		}
		if r.op != "" {
			r.version = rapid.StringMatching(`([1-9]:)?[0-9][a-z0-9.+~-]{0,5}`).Draw(t, "version")
		}
		return r
	})
	alternatives := rapid.Map(rapid.SliceOfN(relations, 1, 3), func(r []relation) dependency { return r })
	rapid.Check(t, func(t *rapid.T) {
		want, field := rapid.SliceOfN(alternatives, 1, 4).Draw(t, "dependencies"), ""
		for word := range strings.FieldsSeq(strings.NewReplacer("(", "( ", ")", " )", ",", " ,").Replace(join(want, ", "))) {
			field += word + rapid.SampledFrom([]string{"", " ", "\t", "\n "}).Draw(t, "gap")
		}
		require.Equal(t, want, parseDependencies(field), field)
	})
}
