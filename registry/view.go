package registry

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/store"
)

var scopePattern = regexp.MustCompile(`^(bundles/([^/]+/\d+)/)(.+)$`)

type viewKey struct{}

// view is what one request can see. It reaches the driver through the request's context.
type view struct {
	store   *store.Store
	bundles []*bundle.Manifest
	// name is the upstream repository, and path the name for it that needs no ns, which links drop.
	name, path string
	// sources are each bundle's part of that repository, the preferred one first.
	sources []bundle.Repository
}

// choose sets the view's repository from the name in a path and the ns parameter.
func (v *view) choose(path, ns string) (miss Miss, ok bool) {
	bundles := slices.Clone(v.bundles)
	slices.Reverse(bundles)
	prefix := ""
	if scope := scopePattern.FindStringSubmatch(path); scope != nil {
		preferred := slices.IndexFunc(bundles, func(m *bundle.Manifest) bool { return m.ID() == scope[2] })
		if preferred >= 0 {
			prefix, path = scope[1], scope[3]
			bundles = slices.Insert(bundles, 0, bundles[preferred])
		} else if !v.try(bundles, path, ns) {
			// Another bundle's tag of the same name could change a running cluster.
			return Miss{Bundle: scope[2]}, false
		}
	}
	first, rest, _ := strings.Cut(path, "/")
	// A mirror whose URL has the registry in its path is sent ns as well.
	if !v.try(bundles, path, ns) && ns != "" && layout.RegistryPath(first) == layout.RegistryPath(ns) {
		v.try(bundles, rest, ns)
	}
	v.path = prefix + pathOf(v.name)
	return Miss{}, v.name != ""
}

// try sets the view's repository, and reports whether any bundle has it.
func (v *view) try(bundles []*bundle.Manifest, path, ns string) bool {
	v.name, v.sources = upstreamName(path, ns), nil
	for _, m := range bundles {
		for name, repository := range m.Images {
			if strings.EqualFold(name, v.name) {
				v.sources = append(v.sources, repository)
			}
		}
	}
	return len(v.sources) > 0
}

// upstreamName returns "" for an invalid name. One with no registry is Docker Hub's, as Docker
// asks a mirror that way.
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

func (v *view) resolve(tag string) (digest string, ok bool) {
	for _, source := range v.sources {
		if digest, ok = source.Tags[tag]; ok {
			break
		}
	}
	return digest, ok
}

func (v *view) hasManifest(digest string) bool {
	return slices.ContainsFunc(v.sources, func(source bundle.Repository) bool { return source.Manifests[digest] != "" })
}

func (v *view) hasBlob(digest string) bool {
	return slices.ContainsFunc(v.sources, func(source bundle.Repository) bool { return slices.Contains(source.Blobs, digest) })
}

func (v *view) tags() []string {
	var tags []string
	for _, source := range v.sources {
		tags = slices.AppendSeq(tags, maps.Keys(source.Tags))
	}
	slices.Sort(tags)
	return slices.Compact(tags)
}

// repositories returns every repository's name in the path form.
func (v *view) repositories() []string {
	var paths []string
	for _, m := range v.bundles {
		for name := range m.Images {
			paths = append(paths, pathOf(name))
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func pathOf(name string) string {
	registry, repository, _ := strings.Cut(name, "/")
	return layout.Image{Registry: registry, Repository: repository}.Path()
}
