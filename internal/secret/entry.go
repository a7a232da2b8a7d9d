package secret

import (
	"regexp"
	"slices"
	"strings"
)

// This file judges the entries of a Kubernetes Secret.

var (
	// publicEntry is a key of a Secret that says where or as whom to log in, or holds a certificate.
	publicEntry = regexp.MustCompile(`(^|_)(user|username|login|name|namespace|host|hostname|server|port|` +
		`url|uri|endpoint|address|region|zone|bucket|database|db|type|` +
		`mode|id|email|domain|project|image|version|crt|cert|ca|pub|hosts)$`)
	// publicValue is a URL with no path, or nothing but certificates.
	publicValue = regexp.MustCompile(
		`^\w+://[\w.:\[\]-]+/?$|^(-----BEGIN CERTIFICATE-----[\w+/=\s]+-----END CERTIFICATE-----\s*)+$`)
	// settingsFile has a format that gives each value a name, so a search can tell the secrets in it.
	settingsFile = regexp.MustCompile(`\.(ya?ml|json|ini|toml|properties|tmpl|xml|sh)$`)

	secretKindLine = regexp.MustCompile(`(?m)^kind:\s*["']?Secret["']?\s*$`)
	entriesLine    = regexp.MustCompile(`^(data|stringData):`)
)

// isPrivateEntry reports whether an entry of a Secret is a secret as a whole. Each is, but for what
// is known to be public, and for a file of settings.
func isPrivateEntry(name, value string) bool {
	isSettings := settingsFile.MatchString(name) && strings.ContainsAny(value, ":={<\n")
	isPublic := publicEntry.MatchString(snakeCase(name)) || publicValue.MatchString(value)
	return !isSettings && !isPublic && !isPlaceholder(value)
}

// inBrokenSecrets searches the Secrets of a template that is no YAML even with its tags filled in.
// It parses their entries alone, and leaves out the lines of the known findings.
func inBrokenSecrets(text string, nesting int, known []Finding) []Finding {
	s := newSearch()
	line := 0
	for _, document := range strings.SplitAfter(text, "\n---") {
		if secretKindLine.MatchString(document) {
			parsed := parseDocuments(onlyEntries(document) + "\nkind: Secret")
			s.documents(place{line: line, nesting: nesting}, parsed)
		}
		line += strings.Count(document, "\n")
	}
	return slices.DeleteFunc(s.found, func(f Finding) bool {
		return slices.ContainsFunc(known, func(other Finding) bool { return other.Line == f.Line })
	})
}

// onlyEntries empties each line of a Secret that is no part of its entries, or that is only a tag.
func onlyEntries(document string) string {
	lines := strings.Split(document, "\n")
	inEntries := false
	for i, line := range lines {
		isTag := strings.TrimSpace(strings.ReplaceAll(line, reference, "")) == ""
		if !isTag && line[0] != ' ' && line[0] != '#' {
			inEntries = entriesLine.MatchString(line)
		}
		if isTag || !inEntries {
			lines[i] = ""
		}
	}
	return strings.Join(lines, "\n")
}
