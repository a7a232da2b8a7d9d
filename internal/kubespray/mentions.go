package kubespray

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/sorted"
	"github.com/spraycan/spraycan/manifests"
)

// mention is an image or a URL in a role's file. One with no kind is a failure to read the file.
type mention struct {
	kind       manifests.Kind
	role, file string
	line       int
	// text is as written, and spelling has one space inside each pair of braces.
	text, spelling string
}

// findMentions reads what roles run and render, and optionally their variables.
func findMentions(fsys fs.FS, root string, withVariables bool) (mentions []mention) {
	skipped := []string{"molecule", "tests", "docs", "plugins", ".github"}
	parts := []string{"tasks", "handlers", "templates", "files", "playbooks"}
	if withVariables {
		parts = append(parts, "defaults", "vars")
	}
	_ = fs.WalkDir(fsys, root, func(name string, entry fs.DirEntry, err error) error { // Failures become mentions.
		dirs := strings.Split(path.Dir(name), "/")
		part := slices.IndexFunc(dirs, func(dir string) bool { return slices.Contains(parts, dir) })
		var data []byte
		switch {
		case err != nil:
		case entry.IsDir() && slices.Contains(skipped, entry.Name()):
			return fs.SkipDir
		case !entry.Type().IsRegular() || part < 0 || path.Ext(name) == ".md" || strings.HasSuffix(name, "schema.json"):
			return nil
		default:
			data, err = fs.ReadFile(fsys, name)
		}
		if err != nil {
			mentions = append(mentions, mention{file: name, spelling: err.Error()})
		}
		for _, m := range mentionsIn(string(data)) {
			m.role = strings.TrimPrefix(path.Join(dirs[:part]...), "roles/")
			m.file = name
			m.spelling = normalizeBraces(m.text)
			mentions = append(mentions, m)
		}
		return nil
	})
	return mentions
}

const (
	expression = `\{\{[^{}]*\}\}`
	imagePart  = `(?:` + expression + `|[\w./:@-])`
)

var (
	braces       = regexp.MustCompile(`\{\{-?\s*(.*?)\s*-?\}\}`)
	jinjaComment = regexp.MustCompile(`(?s)\{#.*?#\}`)
	statement    = regexp.MustCompile(`\{%.*?%\}`)
	// An image is the value of a key or flag that ends in "image", or has a registry and a tag,
	// or is made of the usual variables.
	imageKey = regexp.MustCompile(`(?i)image"?(?::\s+|\s*=\s*)["']?\s*` +
		`((?:` + expression + `|\w)` + imagePart + `*)["']?(\s+\w)?`)
	imageShape = regexp.MustCompile(`(?:^|[\s"'=\[,])((?:[a-z0-9-]+\.)+[a-z]{2,}(?::\d+)?(?:/[a-z0-9._-]+)+` +
		`(?::(?:v?\d|latest|` + expression + `)|@sha256:)` +
		imagePart + `*|\{\{\s*\w+_image_repo\s*\}\}[\w./-]*:` + imagePart + `+)`)
	notAnImage = regexp.MustCompile(`(?i)^(true|false|yes|no|null)$`)
	pulled     = regexp.MustCompile(`\b(?:docker|podman|nerdctl|crictl)(?: image)? pull\s+(\w` + imagePart + `*)`)
	// A URL counts if its host is spelled out, or if a downloading module is given it.
	outsideURL = regexp.MustCompile(`\b(?:https?|oci|git)://(?:[^/\s]*@)?((?:[\w-]+\.)+[a-z]{2,})\b` +
		`(?:` + expression + `|[^\s"'<>)\\,])*`)
	insideHost  = regexp.MustCompile(`\.(local|svc|internal|localhost)$`)
	downloadKey = regexp.MustCompile(`^\s*(?:url|repo):\s*["']?(\{\{.*?)["']?\s*$`)
	downloader  = regexp.MustCompile(`^\s*(?:- )?(?:ansible\.builtin\.)?(?:get_url|git):`)
	prose       = regexp.MustCompile(`(?i)^\s*(Documentation=|(homepage|description|(fail_)?msg):|https?://\S+\.\s*$)` +
		`|\b(see|refer to|more info)\b[^"']*://`)
)

// normalizeBraces puts one space inside each pair of braces.
func normalizeBraces(spelling string) string { return braces.ReplaceAllString(spelling, "{{ $1 }}") }

func mentionsIn(content string) (mentions []mention) {
	if strings.Contains(content, "\x00") {
		return nil
	}
	if strings.Contains(content, "{#") {
		content = jinjaComment.ReplaceAllStringFunc(content, func(comment string) string {
			return strings.Repeat("\n", strings.Count(comment, "\n"))
		})
	}
	var number int
	var inSchema, downloading bool
	for line := range strings.Lines(content) {
		number++
		// A custom resource's schema is long, and its descriptions are full of links.
		if strings.HasPrefix(line, "kind: CustomResourceDefinition") {
			inSchema = true
		} else if strings.HasPrefix(line, "---") {
			inSchema = false
		}
		if inSchema && line[0] == ' ' && !strings.Contains(line, "image: ") {
			continue
		}
		trimmed := strings.TrimSpace(line)
		if strings.HasPrefix(trimmed, "#") {
			continue
		}
		if strings.Contains(line, "get_url:") || strings.Contains(line, "git:") {
			downloading = downloader.MatchString(line)
		} else if strings.HasPrefix(trimmed, "- name:") {
			downloading = false
		}
		line, _, _ = strings.Cut(line, " # ")
		for _, image := range imagesIn(line) {
			mentions = append(mentions, mention{kind: manifests.KindImage, line: number, text: image})
		}
		for _, url := range urlsIn(line, downloading) {
			mentions = append(mentions, mention{kind: manifests.KindFile, line: number, text: url})
		}
	}
	return mentions
}

func imagesIn(line string) (images []string) {
	// These spare most lines the patterns.
	_, afterSlash, _ := strings.Cut(line, "/")
	mayHaveTag := strings.Contains(strings.TrimSuffix(strings.ReplaceAll(afterSlash, ": ", ""), ":\n"), ":")
	hasKeyword := strings.Contains(line, "mage") || strings.Contains(line, "IMAGE") || strings.Contains(line, " pull ")
	if !mayHaveTag && !hasKeyword {
		return nil
	}
	line = statement.ReplaceAllString(line, `"`)
	for _, match := range imageKey.FindAllStringSubmatch(line, -1) {
		if isSentence := match[2] != ""; !isSentence && !notAnImage.MatchString(match[1]) {
			images = append(images, strings.TrimPrefix(match[1], "docker://"))
		}
	}
	for _, pattern := range []*regexp.Regexp{imageShape, pulled} {
		for _, match := range pattern.FindAllStringSubmatch(line, -1) {
			images = append(images, match[1])
		}
	}
	return sorted.Set(images)
}

func urlsIn(line string, downloading bool) (urls []string) {
	if downloading {
		if match := downloadKey.FindStringSubmatch(line); match != nil {
			return match[1:]
		}
	}
	if !strings.Contains(line, "://") || prose.MatchString(line) {
		return nil
	}
	for _, match := range outsideURL.FindAllStringSubmatch(line, -1) {
		if !insideHost.MatchString(match[1]) {
			urls = append(urls, match[0])
		}
	}
	return urls
}
