package overrides

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/sorted"
)

// imageVariable matches what holds an image's name, or the start of one.
var imageVariable = regexp.MustCompile(`_image_repo$|^nvidia_.*_container$|^oci_cloud_controller_pull_source$`)

// docker renames images, as Docker has mirrors only for its hub. Manifests are the same for all
// nodes, so hosts with another runtime get the new names too.
func (h *host) docker() {
	h.section = imagesSection
	h.refuseIPv6("kubeadm with Docker", h.ForImages()[0])
	names := h.defaultsLike(imageVariable)
	downloads, _ := h.Downloads() // files reports the failure.
	for _, d := range downloads {
		if name, ok := variableOf(d.RawRepo); ok {
			names = append(names, name)
		}
	}
	names = sorted.Set(names)
	for _, name := range names {
		h.renameImage(name, names)
	}
	h.renameLiterals()
	first := h.ForImages()[0]
	if first.plainHTTP() {
		h.set("docker_insecure_registries", append(h.userList("docker_insecure_registries"), first.host()))
	}
	if len(h.ForImages()) > 1 {
		h.warnf("Docker has no mirrors, so it pulls only from %s", first)
	}
}

func (h *host) renameImage(name string, all []string) {
	scope := h.inRoleOf(name)
	value, err := scope.Text(name)
	if err != nil || value == "" || value == "False" {
		return // If a download needs it, the check says so.
	}
	raw := scope.Definition(name).Value
	renamed := h.imageOnSite(value)
	if parent := leadingVariable(raw); slices.Contains(all, parent) {
		start, _ := scope.Text(parent)
		if h.imageOnSite(start)+strings.TrimPrefix(value, start) == renamed {
			return // It follows its parent.
		}
		h.set(name, text(renamed))
		return
	}
	source, _ := raw.(string)
	switch {
	case renamed == value:
	case !jinja.IsTemplate(source):
		h.set(name, text(renamed))
	default:
		// Only the start changes, as the rest may depend on the host's architecture.
		same := commonSuffix(value, renamed)
		h.set(name, fmt.Sprintf("%s{{ %s[%d:] }}", renamed[:len(renamed)-same], h.keep(name, raw), len(value)-same))
	}
}

var leading = regexp.MustCompile(`^\{\{\s*(\w+)\s*\}\}`)

func leadingVariable(raw jinja.Value) string {
	source, _ := raw.(string)
	if match := leading.FindStringSubmatch(source); match != nil {
		return match[1]
	}
	return ""
}

// imageOnSite returns the site's name for an image, or for the start of one such as "quay.io".
func (g *generator) imageOnSite(name string) string {
	full := name
	isRegistry := !strings.Contains(name, "/") && (strings.ContainsAny(name, ".:") || name == "localhost")
	if image, err := layout.ParseImage(name); err == nil && !isRegistry {
		// A tag or digest stays as it is written.
		full = image.Name() + name[len(imageSuffix.ReplaceAllString(name, "")):]
	}
	if g.isExternal(full) || registryOf(full) == g.ForImages()[0].host() {
		return name
	}
	return g.imagePrefix() + sitePath(full)
}

var imageSuffix = regexp.MustCompile(`[:@][^/]*$`)

func commonSuffix(a, b string) int {
	n := 0
	for n < len(a) && n < len(b) && a[len(a)-1-n] == b[len(b)-1-n] {
		n++
	}
	return n
}
