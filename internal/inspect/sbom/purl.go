package sbom

import (
	"maps"
	"net/url"
	"slices"
	"strings"
)

// purl is a package URL, as ECMA-427 defines it.
type purl struct {
	kind, namespace, name, version string
	// qualifiers with an empty value are left out.
	qualifiers map[string]string
}

// String gives the canonical form.
func (p purl) String() string {
	s := "pkg:" + p.kind + "/"
	if p.namespace != "" {
		s += escape(p.namespace) + "/"
	}
	s += escape(p.name)
	if p.version != "" {
		s += "@" + escape(p.version)
	}
	separator := "?"
	for _, key := range slices.Sorted(maps.Keys(p.qualifiers)) {
		if value := p.qualifiers[key]; value != "" {
			s += separator + key + "=" + escape(value)
			separator = "&"
		}
	}
	return s
}

// Of a query's escapes, a package URL differs in the space and the colon.
var fromQuery = strings.NewReplacer("+", "%20", "%3A", ":")

func escape(s string) string { return fromQuery.Replace(url.QueryEscape(s)) }
