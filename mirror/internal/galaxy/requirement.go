package galaxy

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/text"
)

// requirement is a role or collection that is asked for.
type requirement struct {
	kind string
	// name is empty for a collection that is not from Galaxy, as only its content tells.
	name string
	// version is one version of a role, or a range of a collection's. Git has a revision instead.
	version string
	source
	server string // a name or URL
	signed bool
	why    string
}

// String writes the requirement much as ansible-galaxy's command line does.
func (r requirement) String() string {
	s := r.location
	if r.from == fromGit {
		s = "git+" + s
	}
	if r.subdir != "" {
		s += "#/" + r.subdir
	}
	switch {
	case r.kind == typeRole && r.name != r.location:
		s += "," + r.version + r.revision + "," + r.name
	case r.kind == typeRole || r.from == fromGit:
		s = strings.TrimSuffix(s+","+r.version+r.revision, ",")
	default:
		s += ":" + cmp.Or(r.version, "*")
	}
	if r.server != "" {
		s += " from " + r.server
	}
	return secret.WithoutCredentials(s)
}

// entry is an item of a list of roles or collections, as written. A version stays text, so 1.10
// is not 1.1.
type entry struct {
	Name, Version           string
	Role, Src, Scm, Include string
	Source, Type            string
	Signatures              yaml.Node
	line                    string // when the item is only text
}

// decodeEntry allows any key unless strict, as a role's dependencies also carry variables.
func decodeEntry(item yaml.Node, strict bool) (e entry, err error) {
	if item.Decode(&e.line) == nil {
		e.line = strings.TrimSpace(e.line)
		return e, nil
	}
	if item.Decode(&e) != nil {
		return e, errors.New("expected a name, or keys such as `name` and `version` with one text value each")
	}
	// ansible-galaxy ignores unknown keys, so only a slip that would lose a pin is refused.
	for i := 0; strict && i < len(item.Content); i += 2 {
		key := item.Content[i].Value
		if hint := text.DidYouMean(key, []string{"version"}); key != "version" && hint != "" {
			return e, fmt.Errorf("unknown key %q%s", key, hint)
		}
	}
	return e, nil
}

var (
	plainName      = regexp.MustCompile(`^\w[\w.@+-]*$`)
	collectionName = regexp.MustCompile(`^[A-Za-z_]\w*\.[A-Za-z_]\w*$`)
	scmPrefix      = regexp.MustCompile(`^(\w+)\+(.*)`)
)

func isHTTP(location string) bool {
	return strings.HasPrefix(location, "https://") || strings.HasPrefix(location, "http://")
}

// entryParser is parseRole or parseCollection.
type entryParser func(e entry, locate func(string) string) (requirement, error)

// parseRole follows ansible-galaxy. Locate resolves local paths, and is nil where none are allowed.
func parseRole(e entry, locate func(string) string) (requirement, error) {
	if e.line != "" {
		fields := strings.Split(e.line, ",")
		if len(fields) > 3 {
			return requirement{}, fmt.Errorf("role %q is not `source[,version[,name]]`", e.line)
		}
		fields = append(fields, "", "")
		e.Src = strings.TrimSpace(fields[0])
		e.Version = strings.TrimSpace(fields[1])
		e.Name = strings.TrimSpace(fields[2])
	} else if isHTTP(e.Src) && strings.Contains(e.Src, "github.com") && !strings.HasSuffix(e.Src, ".tar.gz") {
		e.Scm = fromGit
	}
	r := requirement{kind: typeRole, name: cmp.Or(e.Role, e.Name), version: e.Version}
	r.location = cmp.Or(e.Src, r.name)
	if r.location == "" {
		return r, errors.New("a role needs a `name` or a `src`")
	}
	if match := scmPrefix.FindStringSubmatch(r.location); match != nil {
		e.Scm = match[1]
		r.location = match[2]
	}
	if local, ok := strings.CutPrefix(r.location, "file://"); ok && e.Scm == "" {
		r.location = local
	}
	switch {
	case e.Scm == fromGit:
		r.from = fromGit
		r.revision = r.version
		r.version = ""
	case e.Scm != "":
		return r, fmt.Errorf("role %s: scm %q is not supported; use git, or the URL of a tar.gz", r.location, e.Scm)
	case strings.Contains(r.location, "://"):
		r.from = fromURL
	case locate != nil && localKind(locate(r.location)) == fromFile:
		r.from = fromFile
	default:
		r.from = fromGalaxy
	}
	if r.name == "" || r.name == e.Name && e.Src == "" {
		r.name = roleName(r.source)
	}
	if locate != nil && r.isSibling() {
		return r, fmt.Errorf("role %q is not `owner.name`, a URL or a file; for a repository add `scm: git`",
			r.location)
	}
	if !r.isSibling() && !plainName.MatchString(r.name) {
		return r, fmt.Errorf("%q cannot be the directory of a role; "+
			"give it a `name` of letters, digits, dots and dashes", r.name)
	}
	return r, nil
}

// isSibling reports whether a role's dependency is one that it expects to find beside itself.
func (r requirement) isSibling() bool {
	return r.from == fromGalaxy && (!strings.Contains(r.location, ".") || !plainName.MatchString(r.location))
}

func roleName(s source) string {
	if s.from == fromGalaxy {
		return s.location
	}
	return strings.TrimSuffix(strings.TrimSuffix(path.Base(s.location), ".git"), ".tar.gz")
}

func localKind(path string) string {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return ""
	case info.IsDir():
		return fromDir
	}
	return fromFile
}

// parseCollection follows ansible-galaxy, with locate as for parseRole.
func parseCollection(e entry, locate func(string) string) (requirement, error) {
	r := requirement{kind: typeCollection, version: strings.TrimSpace(e.Version), signed: !e.Signatures.IsZero()}
	name := cmp.Or(e.line, e.Name)
	bare, versions, hasColon := strings.Cut(name, ":")
	if hasColon && collectionName.MatchString(bare) && r.version == "" && e.Type == "" {
		name = bare
		r.version = versions
	}
	r.from = e.Type
	r.location = cmp.Or(e.Source, name)
	if r.from == "" && collectionName.MatchString(name) && !isGit(e.Source) {
		r.from = fromGalaxy
	} else if r.from == "" {
		r.from = guessSource(r.location, locate)
	}
	if r.version == "*" {
		r.version = ""
	}
	switch r.from {
	case fromGalaxy:
		r.name = name
		r.location = name
		r.server = e.Source
		if !collectionName.MatchString(name) {
			return r, fmt.Errorf("collection %q is not `namespace.name`, a URL or a path that exists", name)
		}
	case fromGit:
		location, revision, _ := strings.Cut(strings.TrimPrefix(r.location, "git+"), ",")
		r.location, r.subdir, _ = strings.Cut(location, "#")
		r.subdir = strings.Trim(r.subdir, "/")
		r.revision = cmp.Or(revision, r.version)
		r.version = ""
	case "subdirs":
		r.from = fromDir
	case fromURL, fromFile, fromDir:
	default:
		return r, fmt.Errorf("collection %s: type %q is not galaxy, git, url, file, dir or subdirs", name, r.from)
	}
	if r.location == "" {
		return r, errors.New("a collection needs a `name` or a `source`")
	}
	if _, err := parseRange(r.version); err != nil {
		return r, fmt.Errorf("collection %s: %w", r.location, err)
	}
	return r, nil
}

func isGit(location string) bool {
	return strings.HasPrefix(location, "git+") || strings.HasPrefix(location, "git@")
}

func guessSource(location string, locate func(string) string) string {
	switch {
	case isGit(location):
		return fromGit
	case isHTTP(location):
		return fromURL
	case locate == nil || location == "":
		return fromGalaxy
	}
	return cmp.Or(localKind(locate(location)), fromGalaxy)
}
