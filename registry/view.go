package registry

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/store"
)

type viewKey struct{}

// view is what one request can see. It reaches the driver through the request's context.
type view struct {
	store   *store.Store
	bundles []*bundle.Manifest
	// name is the upstream repository.
	name string
	// path is its name on the site without the ns parameter, which distribution's links would drop.
	path string
	// sources are each bundle's part of that repository, the preferred one first.
	sources []bundle.Repository
	// preferred is the bundle that the path names, if it names one.
	preferred *bundle.Manifest
}

// choose sets the view's repository from the name in a path and the ns parameter. It reports false
// for a name that is invalid, or that begins with a bundle which is not installed.
func (v *view) choose(path, ns string) (miss Miss, ok bool) {
	bundles := slices.Clone(v.bundles)
	slices.Reverse(bundles)
	prefix := ""
	if id, rest, _ := layout.CutBundlePath("/" + path); rest != "" {
		preferred := slices.IndexFunc(bundles, func(m *bundle.Manifest) bool { return m.ID() == id })
		if preferred >= 0 {
			prefix = strings.TrimSuffix(path, rest)
			path = rest
			v.preferred = bundles[preferred]
			bundles = slices.Insert(bundles, 0, bundles[preferred])
		} else if len(sourcesOf(bundles, upstreamName(path, ns))) == 0 {
			// Another bundle's tag of the same name could change a running cluster.
			return Miss{Bundle: id}, false
		}
	}
	v.name = upstreamName(path, ns)
	v.sources = sourcesOf(bundles, v.name)
	// A mirror whose URL has the registry in its path is sent ns as well.
	first, rest, _ := strings.Cut(path, "/")
	if ns == first+":443" { // It is the same registry, for which the overrides name the same mirror.
		ns = first
	}
	if len(v.sources) == 0 && ns != "" && layout.RegistryPath(first) == layout.RegistryPath(ns) {
		v.name = upstreamName(rest, ns)
		v.sources = sourcesOf(bundles, v.name)
	}
	if len(v.sources) == 0 && v.preferred != nil {
		v.name = cmp.Or(v.preferred.Lock.Successor(v.name, v.names()), v.name)
		v.sources = sourcesOf(bundles, v.name)
	}
	v.path = prefix + layout.RepositoryPath(v.name)
	return Miss{}, v.name != ""
}

// sourcesOf returns each bundle's part of an upstream repository.
func sourcesOf(bundles []*bundle.Manifest, upstream string) (sources []bundle.Repository) {
	for _, m := range bundles {
		for name, repository := range m.Images {
			if strings.EqualFold(name, upstream) {
				sources = append(sources, repository)
			}
		}
	}
	return sources
}

// upstreamName returns the repository that a request means, or "" if its name is invalid. One with
// no registry is Docker Hub's, as Docker asks a mirror that way.
func upstreamName(path, ns string) string {
	if ns != "" {
		path = ns + "/" + path
	} else if first, rest, ok := strings.Cut(path, "/"); ok {
		path = layout.RegistryFromPath(first) + "/" + rest
	}
	image, err := layout.ParseImage(path)
	if err != nil {
		return ""
	}
	return image.Name()
}

// resolve returns the digest that the first source with a tag has for it.
func (v *view) resolve(tag string) (digest string, ok bool) {
	for _, source := range v.sources {
		if digest, ok := source.Tags[tag]; ok {
			return digest, true
		}
	}
	return "", false
}

// mediaTypeOf returns the type of a manifest, or "" if no source has it.
func (v *view) mediaTypeOf(digest string) string {
	for _, source := range v.sources {
		if mediaType := source.Manifests[digest]; mediaType != "" {
			return mediaType
		}
	}
	return ""
}

func (v *view) hasManifest(digest string) bool { return v.mediaTypeOf(digest) != "" }

func (v *view) hasBlob(digest string) bool {
	return slices.ContainsFunc(v.sources, func(r bundle.Repository) bool { return slices.Contains(r.Blobs, digest) })
}

func (v *view) tags() []string {
	var tags []string
	for _, source := range v.sources {
		tags = slices.AppendSeq(tags, maps.Keys(source.Tags))
	}
	slices.Sort(tags)
	return slices.Compact(tags)
}

// names returns the upstream name of each bundle's repositories.
func (v *view) names() (names []string) {
	for _, m := range v.bundles {
		names = slices.AppendSeq(names, maps.Keys(m.Images))
	}
	return names
}

// repositories returns every repository's name in the path form.
func (v *view) repositories() []string {
	var paths []string
	for _, name := range v.names() {
		paths = append(paths, layout.RepositoryPath(name))
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
