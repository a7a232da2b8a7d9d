package apt

import (
	"strings"

	"pault.ag/go/debian/version"
)

// relation names a package, perhaps with a qualifier and a bound: "python3:any (>= 3.11)".
type relation struct {
	name, arch  string
	op, version string
}

// dependency is met by any one of its relations.
type dependency []relation

func parseDependencies(field string) []dependency {
	var all []dependency
	for clause := range strings.SplitSeq(field, ",") {
		if alternatives := parseRelations(clause, "|"); len(alternatives) > 0 {
			all = append(all, alternatives)
		}
	}
	return all
}

func parseRelations(list, separator string) []relation {
	var all []relation
	for item := range strings.SplitSeq(list, separator) {
		name, bound, _ := strings.Cut(item, "(")
		bound = strings.Trim(bound, " \t\n)")
		var r relation
		r.name, r.arch, _ = strings.Cut(strings.TrimSpace(name), ":")
		r.version = strings.TrimLeft(bound, "<=> \t\n")
		r.op = strings.TrimSpace(strings.TrimSuffix(bound, r.version))
		if r.op == "" && r.version != "" {
			r.op = "="
		}
		if r.name != "" {
			all = append(all, r)
		}
	}
	return all
}

// accepts reports whether a version is within the bound. An unversioned Provides gives "".
func (r relation) accepts(v string) bool {
	if r.op == "" || v == "" {
		return r.op == ""
	}
	switch order := compareVersions(v, r.version); r.op {
	case "<<":
		return order < 0
	case "<=", "<":
		return order <= 0
	case ">=", ">":
		return order >= 0
	case ">>":
		return order > 0
	default:
		return order == 0
	}
}

func (r relation) String() string {
	s := r.name
	if r.arch != "" {
		s += ":" + r.arch
	}
	if r.op != "" {
		s += " (" + r.op + " " + r.version + ")"
	}
	return s
}

func (d dependency) String() string {
	return join(d, " | ")
}

func join[T interface{ String() string }](items []T, separator string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = item.String()
	}
	return strings.Join(texts, separator)
}

func compareVersions(a, b string) int {
	// Parse fills in the parts before it objects to their characters, and apt too orders such versions.
	first, _ := version.Parse(a)
	second, _ := version.Parse(b)
	return version.Compare(first, second)
}
