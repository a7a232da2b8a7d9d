package galaxy

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spraycan/spraycan/test/need"
)

// world is a catalog in memory, with what a requirements file asks of it.
type world struct {
	collections map[string][]*candidate
	roots       []constraint
}

func (w world) versions(name, _ string) ([]*candidate, error) { return w.collections[name], nil }

func (w world) dependencies(c *candidate) ([]constraint, error) { return c.constraints, nil }

func newDemand(name, written string, by *candidate) constraint {
	allowed, _ := parseRange(written)
	return constraint{name: name, written: written, allowed: allowed, by: by}
}

// worlds have four collections of up to three versions, which may depend on each other in a circle.
func worlds(namespace string) *rapid.Generator[world] {
	names := []string{namespace + ".a", namespace + ".b", namespace + ".c", namespace + ".d"}
	ranges := rapid.SampledFrom([]string{"", "", "", "", "*", "*", ">=2.0.0", "<3.0.0", "<2.0.0", "!=2.0.0", "2.0.0"})
	return rapid.Custom(func(t *rapid.T) world {
		constraints := func(by *candidate) (drawn []constraint) {
			for _, name := range names {
				if written := ranges.Draw(t, "range"); written != "" && (by == nil || by.name != name) {
					drawn = append(drawn, newDemand(name, written, by))
				}
			}
			return drawn
		}
		w := world{map[string][]*candidate{}, constraints(nil)}
		for _, name := range names {
			for major := 3 - rapid.IntRange(0, 1).Draw(t, "missing"); major > 0; major-- {
				c := &candidate{name: name, version: fmt.Sprintf("%d.0.0", major)}
				c.constraints = constraints(c)
				w.collections[name] = append(w.collections[name], c)
			}
		}
		return w
	})
}

func (w world) accepts(chosen pins) bool {
	constraints := slices.Clone(w.roots)
	for _, c := range chosen {
		constraints = append(constraints, c.constraints...)
	}
	return !slices.ContainsFunc(constraints, func(d constraint) bool { return chosen[d.name] == nil || !d.isMetBy(chosen[d.name]) })
}

// solvable tries every combination of the collections in names.
func (w world) solvable(chosen pins, names []string) bool {
	if len(names) == 0 {
		return w.accepts(chosen)
	}
	return w.solvable(chosen, names[1:]) || slices.ContainsFunc(w.collections[names[0]], func(c *candidate) bool {
		with := maps.Clone(chosen)
		with[c.name] = c
		return w.solvable(with, names[1:])
	})
}

func TestTheSolverFindsASolutionExactlyWhenThereIsOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for _, w := range rapid.SliceOfN(worlds("ns"), 30, 30).Draw(t, "worlds") {
			solution, err := solve(w, w.roots)
			require.Equal(t, w.solvable(pins{}, slices.Collect(maps.Keys(w.collections))), err == nil, "%v", err)
			chosen := pins{}
			for _, c := range solution {
				chosen[c.name] = c.candidate
			}
			require.Equal(t, err == nil, w.accepts(chosen))
		}
	})
}

func TestAConflictIsFoundWithoutTryingWhatHasNoPartInIt(t *testing.T) {
	w := world{collections: map[string][]*candidate{}}
	for i := range 10 {
		name := fmt.Sprintf("ns.c%d", i)
		w.roots = append(w.roots, newDemand(name, "*", nil))
		for major := 50 + i; major > 0; major-- {
			w.collections[name] = append(w.collections[name], &candidate{name: name, version: fmt.Sprintf("%d.0.0", major)})
		}
	}
	for _, c := range w.collections["ns.c9"] {
		c.constraints = []constraint{newDemand("ns.absent", "*", c)}
	}
	_, err := solve(w, w.roots)
	assert.EqualError(t, err, "collection ns.absent (a dependency of collection ns.c9 59.0.0) is on no server that was searched; check its spelling and `source`")
}

// installed returns "name version" of what the real ansible-galaxy installs from the builder's file.
func (b *builder) installed() (names []string, output string) {
	dir := b.t.TempDir()
	command := exec.Command(need.Tool(b.t, "ansible-galaxy"), "collection", "install", "--no-cache", "--server", b.URL, "-r", b.file, "-p", dir)
	command.Env = append(os.Environ(), "ANSIBLE_COLLECTIONS_SCAN_SYS_PATH=false", "ANSIBLE_COLLECTIONS_PATH="+dir, "LC_ALL=C.UTF-8")
	out, _ := command.CombinedOutput() // a failure shows as nothing installed
	paths, _ := filepath.Glob(dir + "/ansible_collections/*/*/MANIFEST.json")
	for _, path := range paths {
		info, err := readManifest(filepath.Dir(path))
		require.NoError(b.t, err)
		names = append(names, info.fullName()+" "+info.Version)
	}
	return names, string(out)
}

func TestTheSolverChoosesWhatAnsibleGalaxyDoes(t *testing.T) {
	b := newBuilder(t)
	requirements := "collections:\n"
	var held int
	for seed := range 16 {
		w := worlds(fmt.Sprint("ns", seed)).Example(seed)
		solution, err := solve(w, w.roots)
		if err != nil {
			continue
		}
		for _, c := range solution {
			if c.candidate != w.collections[c.name][0] {
				held++
			}
		}
		for _, c := range slices.Concat(slices.Collect(maps.Values(w.collections))...) {
			stated := deps{}
			for _, d := range c.constraints {
				stated[d.name] = d.written
			}
			b.AddCollection(c.name, c.version, stated)
		}
		for _, d := range w.roots {
			requirements += fmt.Sprintf("- {name: %s, version: %q}\n", d.name, d.written)
		}
	}
	locked := b.lock(requirements)
	want, output := b.installed()
	require.ElementsMatch(t, want, locked, output[max(0, len(output)-1500):])
	require.Greater(t, held, 10)
	t.Logf("%d collections for %d requirements, %d of them below their newest version", len(locked), strings.Count(requirements, "\n")-1, held)
}
