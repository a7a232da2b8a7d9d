package rpm

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/internal/yamlfile"
)

const maxModulesSize = 64 << 20

// module is one document of modules.yaml: a build of a module's stream, or a module's defaults.
type module struct {
	Document string
	Data     struct {
		Name, Stream, Version, Context, Arch string
		Module                               string // the name, in defaults
		// A build works where any one of its Dependencies holds.
		Dependencies  []struct{ Requires map[string][]string }
		Artifacts     struct{ RPMs []string }
		Demodularized struct{ RPMs []string }
	}
	text string
}

const (
	documentBuild    = "modulemd"
	documentDefaults = "modulemd-defaults"
)

func readModules(r io.Reader) ([]*module, error) {
	all, err := text.Read(r, maxModulesSize)
	if err != nil {
		return nil, err
	}
	// Each document is carried as upstream wrote it, so they are cut apart before they are decoded.
	var modules []*module
	for _, document := range strings.Split("\n"+string(all), "\n---") {
		document = strings.TrimSuffix(strings.TrimSpace(document), "\n...")
		m := &module{text: "---\n" + document + "\n...\n"}
		if err := yamlfile.Size([]byte(document)); err != nil {
			return nil, err
		}
		if err := yaml.Unmarshal([]byte(document), m); err != nil {
			return nil, fmt.Errorf("a module's document is malformed: %w", err)
		}
		if m.Document == documentBuild || m.Document == documentDefaults {
			modules = append(modules, m)
		}
	}
	return modules, nil
}

func (m *module) stream() string { return m.Data.Name + ":" + m.Data.Stream }

// streams is the state of modules on a node.
type streams struct {
	platform string
	builds   map[string][]*module // by module, newest first
	defaults map[string]*module
	// enabled has the default stream of each module, and the streams that those depend on.
	enabled map[string]string
	// active has, for each build that dnf would use, the modules that it depends on.
	active map[*module][]string
	// owners has the build of each modular package: an active one, if there is any.
	owners map[string]*module
	// shadows has, for a name, the active build that hides ordinary packages of that name.
	shadows map[string]*module
}

// newStreams takes the streams that a node has chosen in place of the defaults. An empty one disables its module.
func newStreams(repos []*repository, t target, chosen map[string]string) *streams {
	s := &streams{
		platform: "el" + t.major,
		builds:   map[string][]*module{}, defaults: map[string]*module{}, enabled: map[string]string{},
		active: map[*module][]string{}, owners: map[string]*module{}, shadows: map[string]*module{},
	}
	for _, repo := range repos {
		for _, m := range repo.modules {
			switch {
			case m.Document == documentDefaults && m.Data.Stream != "":
				s.defaults[m.Data.Module] = m
				s.enabled[m.Data.Module] = m.Data.Stream
			case m.Document == documentBuild && (m.Data.Arch == "" || t.accepts(m.Data.Arch)):
				s.builds[m.Data.Name] = append(s.builds[m.Data.Name], m)
			}
		}
	}
	maps.Copy(s.enabled, chosen)
	for _, builds := range s.builds {
		slices.SortStableFunc(builds, func(a, b *module) int { return compareNumbers(b.Data.Version, a.Data.Version) })
	}
	for queue := slices.Sorted(maps.Keys(s.enabled)); len(queue) > 0; queue = queue[1:] {
		queue = append(queue, s.activate(queue[0])...)
	}
	for _, name := range slices.Sorted(maps.Keys(s.builds)) {
		s.claimPackages(s.builds[name])
	}
	return s
}

// activate marks the builds of a module's enabled stream that fit the other enabled streams. It
// returns the modules that had to be enabled for that.
func (s *streams) activate(name string) (added []string) {
	for _, build := range s.builds[name] {
		if build.Data.Stream != s.enabled[name] {
			continue
		}
		needed, fits := s.dependenciesOf(build)
		if !fits {
			continue
		}
		s.active[build] = slices.Sorted(maps.Keys(needed))
		for _, other := range s.active[build] {
			if s.enabled[other] == "" {
				s.enabled[other] = needed[other]
				added = append(added, other)
			}
		}
	}
	return added
}

// dependenciesOf returns the stream of each module that a build would run with.
func (s *streams) dependenciesOf(build *module) (needed map[string]string, fits bool) {
	for _, choice := range build.Data.Dependencies {
		needed = map[string]string{}
		fits = true
		for name, allowed := range choice.Requires {
			if name == "platform" {
				fits = fits && s.fitsPlatform(allowed)
				continue
			}
			i := slices.IndexFunc(s.builds[name], func(m *module) bool {
				return m.Data.Stream == cmp.Or(s.enabled[name], m.Data.Stream) && allowsStream(allowed, m.Data.Stream)
			})
			fits = fits && i >= 0
			if fits {
				needed[name] = s.builds[name][i].Data.Stream
			}
		}
		if fits {
			return needed, true
		}
	}
	return nil, len(build.Data.Dependencies) == 0
}

// fitsPlatform also takes Fedora's spelling, f38, which no el platform can be mistaken for.
func (s *streams) fitsPlatform(allowed []string) bool {
	return allowsStream(allowed, s.platform) || slices.Contains(allowed, "f"+strings.TrimPrefix(s.platform, "el"))
}

// allowsStream reads a list of streams, in which none means any and "-x" means any but x.
func allowsStream(allowed []string, stream string) bool {
	if len(allowed) == 0 || strings.HasPrefix(allowed[0], "-") {
		return !slices.Contains(allowed, "-"+stream)
	}
	return slices.Contains(allowed, stream)
}

var (
	nevraPattern   = regexp.MustCompile(`^(.+)-[^-]+-[^-]+\.([^.]+)$`)
	modularRelease = regexp.MustCompile(`\.module[+_]`)
)

func (s *streams) claimPackages(builds []*module) {
	var released []string // names that the newest build has handed back to ordinary packages
	if i := slices.IndexFunc(builds, s.isActive); i >= 0 {
		released = builds[i].Data.Demodularized.RPMs
	}
	for _, build := range builds {
		for _, nevra := range build.Data.Artifacts.RPMs {
			if owner := s.owners[nevra]; owner == nil || s.isActive(build) && !s.isActive(owner) {
				s.owners[nevra] = build
			}
			if !s.isActive(build) {
				continue
			}
			match := nevraPattern.FindStringSubmatch(nevra)
			if match != nil && !strings.HasSuffix(match[2], "src") && !slices.Contains(released, match[1]) {
				s.shadows[match[1]] = build
			}
		}
	}
}

func (s *streams) isActive(build *module) bool {
	_, active := s.active[build]
	return active
}

// hides returns why dnf would not offer a package, or "".
func (s *streams) hides(p *pkg) string {
	switch owner := s.owners[p.nevra()]; {
	case owner != nil && s.isActive(owner):
		return ""
	case owner != nil:
		return "belongs to the module stream " + owner.stream() + ", which is not enabled by default"
	case modularRelease.MatchString(p.evr.release):
		return "is modular, but " + p.repo.url + " has no module metadata for it; use a mirror that keeps modules.yaml"
	}
	for _, d := range p.related[provides] {
		if shadow := s.shadows[d.name]; shadow != nil {
			return "is hidden by the module stream " + shadow.stream()
		}
	}
	return ""
}

// documents returns what dnf needs to enable a package's stream: its build, a build of each module
// that it depends on, and their defaults.
func (s *streams) documents(p *pkg) []*module {
	var found []*module
	var add func(build *module)
	add = func(build *module) {
		if slices.Contains(found, build) {
			return
		}
		found = append(found, build)
		if defaults := s.defaults[build.Data.Name]; defaults != nil {
			found = append(found, defaults)
		}
		for _, name := range s.active[build] {
			if i := slices.IndexFunc(s.builds[name], s.isActive); i >= 0 {
				add(s.builds[name][i])
			}
		}
	}
	if owner := s.owners[p.nevra()]; owner != nil {
		add(owner)
	}
	return found
}
