package overrides

import (
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/sorted"
	"github.com/spraycan/spraycan/manifests"
)

const dockerHub = "docker.io"

// publicRegistries are certain to be outside the gap. Any other that the user names may be inside.
func publicRegistries() []string {
	return []string{
		dockerHub, "gcr.io", "ghcr.io", "k8s.gcr.io",
		"mcr.microsoft.com", "public.ecr.aws", "quay.io", "registry.k8s.io",
	}
}

// isPublic reports whether a URL or a location is at a public registry.
func (g *generator) isPublic(location string) bool {
	registry := registryOf(location)
	known := slices.Contains(publicRegistries(), registry) ||
		strings.HasSuffix(registry, ".docker.io") || strings.HasSuffix(registry, ".gcr.io")
	return known && !g.isExternal(withoutScheme(location))
}

// refuseIPv6 notes a failure for a program that can pull from no IPv6 address.
func (h *host) refuseIPv6(program string, registries ...Endpoint) {
	for _, e := range registries {
		if !e.isIPv6() {
			continue
		}
		cure := "name that server by a host name that the nodes resolve"
		if e == h.Sites[0] {
			cure = "give the site a host name that the nodes resolve: `spraycan install BUNDLE --address NAME:PORT`"
		}
		h.fail(fault.Usage.Errorf("%s cannot pull from %s, as it takes no IPv6 address for a registry; %s",
			program, e, cure))
	}
}

func registryOf(location string) string {
	registry, _, _ := strings.Cut(withoutScheme(location), "/")
	return registry
}

// isExternal reports whether a registry, or a path in one, is wholly inside the gap already.
func (g *generator) isExternal(name string) bool {
	return slices.ContainsFunc(g.Lock.External, func(prefix string) bool { return layout.Under(name, prefix) })
}

// imageNames returns the full names of a bundle's images, without tags.
func imageNames(lock *manifests.Lock) []string {
	var names []string
	for _, artifact := range lock.Artifacts {
		if artifact.Kind != manifests.KindImage {
			continue
		}
		if image, err := layout.ParseImage(artifact.Ref); err == nil {
			names = append(names, image.Name())
		}
	}
	return sorted.Set(names)
}

// hasImagesFrom reports whether the bundle has an image below a registry, or a path in one.
func (g *generator) hasImagesFrom(prefix string) bool {
	return slices.ContainsFunc(g.images, func(name string) bool { return layout.Under(name, prefix) })
}

func registriesOf(names []string) []string {
	var registries []string
	for _, name := range names {
		registries = append(registries, registryOf(name))
	}
	return sorted.Set(registries)
}

// sitePath spells a registry, with any path after it, as the site does.
func sitePath(name string) string {
	registry := registryOf(name)
	return layout.RegistryPath(registry) + strings.TrimPrefix(name, registry)
}
