package versions_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spraycan/spraycan/internal/versions"
)

func TestBetween(t *testing.T) {
	assert.Equal(t, []string{"v2.9", "v2.10"}, versions.Between("2.8.2", "v2.11.0"))
	assert.Equal(t, []string{"1.34"}, versions.Between("v1.33.7", "1.35.0-rc.1"))
	for _, pair := range [][2]string{{"1.33.0", "1.34.9"}, {"1.35.0", "1.30.0"}, {"", "v2.31.0"}, {"master", "v2.31.0"}, {"2", "v2.31.0"}} {
		assert.Empty(t, versions.Between(pair[0], pair[1]), pair)
	}
}

func TestRouteIsAllowedAndShortest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// A version is a number here: 7 is 1.3.1.
		spell := func(v int) string { return fmt.Sprintf("1.%d.%d", v/2, v%2) }
		supported := rapid.SliceOfN(rapid.SliceOfN(rapid.IntRange(0, 9), 3, 10), 1, 4).Draw(t, "supported")
		last := len(supported) - 1
		from, to := rapid.IntRange(0, 4).Draw(t, "from"), rapid.SampledFrom(supported[last]).Draw(t, "to")
		releases := make([]versions.Release, len(supported))
		for i, versions := range supported {
			releases[i].Tag = fmt.Sprint(i)
			for _, v := range versions {
				releases[i].KubeVersions = append(releases[i].KubeVersions, spell(v))
			}
		}
		type state struct{ release, version int }
		moves := func(s state) (next []state) {
			for release := s.release; release <= min(s.release+1, last); release++ {
				for _, v := range supported[release] {
					if v >= s.version && v/2 <= s.version/2+1 {
						next = append(next, state{release, v})
					}
				}
			}
			return next
		}
		fewest, reached := 0, map[state]bool{{0, from}: true}
		for steps := 1; steps < 20 && fewest == 0; steps++ {
			next := map[state]bool{}
			for s := range reached {
				for _, move := range moves(s) {
					next[move] = true
				}
			}
			if reached = next; reached[state{last, to}] {
				fewest = steps
			}
		}

		route := versions.Route(releases, spell(from), spell(to))
		require.Len(t, route, fewest)
		here := state{0, from}
		for _, stop := range route {
			i := slices.IndexFunc(moves(here), func(s state) bool {
				return stop == versions.Stop{Kubespray: fmt.Sprint(s.release), Kubernetes: spell(s.version)}
			})
			require.GreaterOrEqual(t, i, 0, "%v to %v", here, stop)
			here = moves(here)[i]
		}
		require.True(t, fewest == 0 || here == state{last, to})
	})
}
