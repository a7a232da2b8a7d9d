package layout

import (
	"net"
	"net/netip"
	"strings"
)

const ipv6Mark = "ipv6__"

// RegistryPath spells a registry as the first segment of a repository's name on a site, where
// colons, brackets and capitals are not allowed: "example.org:5000" is "example.org_5000".
// No registry has an underscore in its name, so [RegistryFromPath] can undo it.
func RegistryPath(registry string) string {
	host, port, err := net.SplitHostPort(registry)
	if err != nil {
		host = strings.Trim(registry, "[]")
	}
	if address, err := netip.ParseAddr(host); err == nil && address.Is6() {
		host = ipv6Mark + strings.ReplaceAll(address.StringExpanded(), ":", "-")
	}
	if port != "" {
		host += "_" + port
	}
	return strings.ToLower(host)
}

// RegistryFromPath returns the registry that [RegistryPath] spells as segment.
func RegistryFromPath(segment string) string {
	rest, isIPv6 := strings.CutPrefix(segment, ipv6Mark)
	host, port, hasPort := strings.Cut(rest, "_")
	if address, err := netip.ParseAddr(strings.ReplaceAll(host, "-", ":")); isIPv6 && err == nil {
		host = "[" + address.String() + "]"
	}
	if hasPort {
		return host + ":" + port
	}
	return host
}

// Path is the image's repository on a site, below /v2/: "example.org_5000/team/app".
func (i Image) Path() string { return RegistryPath(i.Registry) + "/" + i.Repository }

// RepositoryPath is [Image.Path] for a name with its registry, as [Image.Name] returns it.
func RepositoryPath(name string) string {
	registry, repository, _ := strings.Cut(name, "/")
	return Image{Registry: registry, Repository: repository}.Path()
}
