package apt

import (
	"cmp"
	"slices"
	"strings"
	"sync"
)

// suite is where a package comes from.
type suite struct {
	repo         string // the URL that Filename is relative to
	notAutomatic bool   // apt takes it only when asked, as with backports and halted updates
	official     bool   // Debian's or Ubuntu's own
	isLocal      bool   // from the builder's disk
}

// deb is one version of a package.
type deb struct {
	name, version string
	stanza        stanza
	suite
	provides  []relation
	depends   []dependency // with Pre-Depends
	conflicts []relation   // with Breaks
	parsed    bool
}

func (d *deb) String() string { return d.name + " " + d.version }

// withRelations fills in depends and conflicts, which most packages never need.
func (d *deb) withRelations() *deb {
	if !d.parsed {
		d.parsed = true
		d.depends = parseDependencies(d.stanza.get("Pre-Depends") + "," + d.stanza.get("Depends"))
		d.conflicts = parseRelations(d.stanza.get("Conflicts")+","+d.stanza.get("Breaks"), ",")
	}
	return d
}

func (d *deb) source() string {
	name, _, _ := strings.Cut(d.stanza.get("Source"), " ")
	return cmp.Or(name, d.name)
}

// is reports whether the package, by its own name or one that it provides, is within r's bound.
func (d *deb) is(r relation) bool {
	return d.name == r.name && r.accepts(d.version) ||
		slices.ContainsFunc(d.provides, func(p relation) bool { return p.name == r.name && r.accepts(p.version) })
}

// universe is every package that one architecture can install.
type universe struct {
	arch      string
	versions  map[string][]*deb // the preferred one first
	providers map[string][]*deb
	replaced  map[string]bool        // the names of the packages from the builder's disk
	ties      func() map[*deb][]*deb // for use once all files are added
}

func newUniverse(arch string) *universe {
	u := &universe{arch: arch, versions: map[string][]*deb{}, providers: map[string][]*deb{}}
	u.ties = sync.OnceValue(u.findTies)
	return u
}

// add reads a Packages file. Of two copies of a version, the first stays.
func (u *universe) add(file string, from suite) {
	for s := range stanzas(file) {
		d := &deb{name: s.get("Package"), version: s.get("Version"), stanza: s, suite: from}
		if arch := s.get("Architecture"); d.name == "" || d.version == "" || arch != u.arch && arch != "all" {
			continue
		}
		d.notAutomatic = d.notAutomatic || isHalted(s)
		if u.replaced[d.name] {
			continue
		}
		versions := u.versions[d.name]
		if i := slices.IndexFunc(versions, func(other *deb) bool { return other.version == d.version }); i >= 0 {
			versions[i].notAutomatic = versions[i].notAutomatic && d.notAutomatic
		} else {
			versions = append(versions, d)
			d.provides = parseRelations(s.get("Provides"), ",")
			for _, provided := range d.provides {
				u.providers[provided.name] = append(u.providers[provided.name], d)
			}
		}
		slices.SortFunc(versions, byPreference)
		u.versions[d.name] = versions
	}
}

// isHalted reports whether Ubuntu has stopped an update, as it does when one turns out to be harmful.
func isHalted(s stanza) bool {
	const field = "Phased-Update-Percentage"
	return strings.Contains(string(s), field) && s.get(field) == "0"
}

// byPreference orders packages as apt would try them.
func byPreference(a, b *deb) int {
	switch {
	case a.notAutomatic && !b.notAutomatic:
		return 1
	case b.notAutomatic && !a.notAutomatic:
		return -1
	case a.name == b.name:
		return compareVersions(b.version, a.version)
	}
	return cmp.Compare(a.name, b.name)
}

func (d *deb) importance() int {
	return slices.Index([]string{"standard", "important", "required"}, d.stanza.get("Priority"))
}

// matching returns the packages that r speaks of: those of its name, then those that provide it.
func (u *universe) matching(r relation) []*deb {
	if !slices.Contains([]string{"", "any", "native", u.arch}, r.arch) {
		return nil
	}
	providers := slices.Clone(u.providers[r.name])
	slices.SortFunc(providers, func(a, b *deb) int {
		if a.notAutomatic != b.notAutomatic {
			return byPreference(a, b)
		}
		return cmp.Or(cmp.Compare(b.importance(), a.importance()), byPreference(a, b))
	})
	return slices.DeleteFunc(slices.Concat(u.versions[r.name], providers), func(d *deb) bool { return !d.is(r) })
}

// candidates returns the packages that meet a dependency, the best first.
func (u *universe) candidates(wanted dependency) []*deb {
	var usual, notAutomatic []*deb
	for _, r := range wanted {
		for _, d := range u.matching(r) {
			switch {
			case r.arch == "any" && d.stanza.get("Multi-Arch") != "allowed":
			case d.notAutomatic:
				notAutomatic = append(notAutomatic, d)
			default:
				usual = append(usual, d)
			}
		}
	}
	return append(usual, notAutomatic...)
}

// conflictsWith reports whether a's Conflicts or Breaks rule out b.
func (u *universe) conflictsWith(a, b *deb) bool {
	isBreached := func(r relation) bool { return slices.Contains(u.matching(r), b) }
	return slices.ContainsFunc(a.withRelations().conflicts, isBreached)
}
