package imagescan

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/secret"
)

// hint is how strongly a value's name says that it is an image. The weaker it is, the more the
// value must look like one.
type hint int

const (
	sensitive hint = iota // DB_PASSWORD: a registry, a path and a version
	unrelated             // provisioner: a path and a tag
	related               // IMAGE_PROXY: a tag
	named                 // helperImage in free text: a path or a tag
	certain               // --helper-image: any name
)

var (
	imageName = regexp.MustCompile(`(?i)(images?|image[-_]?(name|ref)|(^|[-_])img)$|^RELATED_IMAGE`)
	// baseName matches the name of an image to which a tag is added later.
	baseName = regexp.MustCompile(`((?i:(^|[-_.])base[-_]?image)|BaseImage)=?$`)

	word    = regexp.MustCompile("[^\\s\"'`,;=()\\[\\]]+=?|=")
	comment = regexp.MustCompile(`(?m)^\s*(#|//).*$`)

	setting = regexp.MustCompile(
		`^(true|false|yes|no|on|off|none|null|auto|default|always|never|enabled|disabled|[\d.]+[a-z]?)$`)
	fileName    = regexp.MustCompile(`\.(png|svg|jpe?g|gif|ico|img|iso|qcow2|raw|tar|t?gz|json|ya?ml|txt|conf|sock)$`)
	hostAndPort = regexp.MustCompile(`^[^/]+:\d+$|^sha\d+:`)
	dottedHost  = regexp.MustCompile(`^([^/]+\.[^/]+|localhost):\d+$`)
	labelOrPort = regexp.MustCompile(
		`^([^/]+\.)?kubernetes\.io/|:(NoSchedule|PreferNoSchedule|NoExecute)$|^[\d.]+(:\d+)?/\d+(:|$)`)
	withHost     = regexp.MustCompile(`^([^/]+[.:][^/]+|localhost)/`)
	plainVersion = regexp.MustCompile(`^(v?\d+([.-]|$)|(latest|stable|main|master)$)`)
	versionTag   = regexp.MustCompile(`^(v\d|\d+[.-]|(latest|stable|main|master)$)`)
)

func hintOf(name string) hint {
	switch {
	case len(name) > maxNameLength:
		return unrelated
	case imageName.MatchString(name):
		return certain
	case secret.EndsAsName(name):
		return sensitive
	case strings.Contains(strings.ToLower(name), "image"):
		return related
	}
	return unrelated
}

// isPinned reports whether a reference has a tag or digest.
func isPinned(value string) bool {
	return strings.Contains(value[strings.LastIndex(value, "/")+1:], ":")
}

// isImage reports whether a value looks enough like an image, for the hint that its name gives.
func isImage(value string, h hint) bool {
	pinned := isPinned(value)
	hasPath := strings.Contains(value, "/")
	if !pinned && (h < named || h == named && !hasPath) {
		return false
	}
	image, err := layout.ParseImage(value)
	switch {
	case err != nil || labelOrPort.MatchString(value) || dottedHost.MatchString(value):
		return false
	case h == sensitive:
		return withHost.MatchString(value) && versionTag.MatchString(image.Tag)
	case !pinned:
		return !setting.MatchString(value) && !fileName.MatchString(value)
	case h >= named || image.Digest != "":
		return true
	case h == related:
		return !hostAndPort.MatchString(value)
	}
	// Without a registry it may be namespace/service:port.
	return withHost.MatchString(value) || hasPath && versionTag.MatchString(image.Tag)
}

// isPlainlyImage reports whether a find may be shown although it comes from a Secret: it has a
// version, and either a name that says so or a registry.
func isPlainlyImage(value, name string) bool {
	image, err := layout.ParseImage(value)
	hasVersion := err == nil && isPinned(value) && (image.Digest != "" || plainVersion.MatchString(image.Tag))
	h := hintOf(name)
	return hasVersion && h != sensitive && (h >= related || withHost.MatchString(value))
}

// scan looks at a string: an image, a document of its own, or words among which there are images.
func (s *search) scan(value string, at *place) {
	h := hintOf(at.name)
	if at.embedded > 0 && !strings.HasPrefix(at.name, "-") { // Such settings often keep the registry apart.
		h = min(h, named)
	}
	s.noteSetting(value, at)
	switch {
	case isImage(value, h) && !isPinned(value) && baseName.MatchString(at.name):
		s.add(value, at.unusedAs(noTag))
	case isImage(value, h):
		s.add(value, at)
	case h == sensitive:
	case !s.scanEmbedded(value, at):
		s.scanWords(value, at)
	}
}

// scanEmbedded reports whether value is YAML or JSON with a structure, and if so searches it.
func (s *search) scanEmbedded(value string, at *place) bool {
	if at.embedded == maxEmbedding || !strings.ContainsAny(value, "\n{[") && !strings.Contains(value, ": ") {
		return false
	}
	var roots []*yaml.Node
	structured := true
	err := eachDocument([]byte(value), func(root *yaml.Node) {
		roots = append(roots, root)
		if root.Kind == yaml.ScalarNode && root.Tag != "!!null" {
			structured = false
		}
	})
	if err != nil || !structured {
		return false
	}
	inside := at.below("", at.name)
	inside.embedded++
	for _, root := range roots {
		s.walk(root, inside)
	}
	return true
}

// scanWords searches a command line, a script, a list or a file of settings.
func (s *search) scanWords(value string, at *place) {
	if !strings.ContainsAny(value, " \t\n=,") {
		return
	}
	general := min(hintOf(at.name), related)
	for line := range strings.Lines(comment.ReplaceAllString(value, "")) {
		h := general
		previous := ""
		for _, token := range word.FindAllString(line, -1) {
			switch {
			case !isImage(token, h) || h == sensitive && at.inSecret:
			case !isPinned(token) && baseName.MatchString(previous):
				s.add(token, at.unusedAs(noTag))
			default:
				s.add(token, at)
			}
			if token == "=" {
				token = previous + token
			}
			previous = token
			h = hintFrom(token)
			if h != sensitive {
				h = max(h, general)
			}
		}
	}
}

// hintFrom says what a word tells of the next, as "--image", "IMAGE=" and "image:" do.
func hintFrom(token string) hint {
	name := strings.TrimRight(token, "=:")
	switch {
	case strings.HasPrefix(token, "-"):
		return hintOf(name)
	case name != token:
		return min(hintOf(name), named)
	}
	return unrelated
}
