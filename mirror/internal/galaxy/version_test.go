package galaxy

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestRangesAndTagsCompareByNumber(t *testing.T) {
	numbers := rapid.SliceOfN(rapid.IntRange(9, 10), 3, 3)
	spell := func(n []int) string { return fmt.Sprintf("%d.%d.%d", n[0], n[1], n[2]) }
	rapid.Check(t, func(t *rapid.T) {
		pick := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "choice") }
		have, want := numbers.Draw(t, "version"), true
		var terms []string
		for _, other := range rapid.SliceOfN(numbers, 0, 3).Draw(t, "bounds") {
			order, operator, tag := slices.Compare(have, other), pick("", "=", "==", "!=", "<", "<=", ">", ">="), pick("", "v")+spell(other)
			require.Equal(t, order, compareLoose(spell(have), tag))
			terms = append(terms, operator+pick("", " ")+tag)
			want = want && map[string]bool{
				"": order == 0, "=": order == 0, "==": order == 0, "!=": order != 0, "<": order < 0, "<=": order <= 0, ">": order > 0, ">=": order >= 0,
			}[operator]
		}
		allowed, err := parseRange(strings.Join(terms, pick(",", ", ")))
		require.NoError(t, err)
		require.Equal(t, want, allowed.allows(spell(have)), terms)
	})
}
