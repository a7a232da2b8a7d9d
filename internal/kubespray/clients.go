package kubespray

import (
	"regexp"
	"runtime"
	"strings"

	"github.com/spraycan/spraycan/internal/kubespray/ansible"
	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/manifests"
)

// KubectlFile returns the kubectl that the tree pins for Linux on an architecture, if it pins one.
func (c *Cluster) KubectlFile(arch string) (manifests.File, bool) {
	const checksum = "{{ kubectl_binary_checksum | default(kubectl_checksums[image_arch][kube_version]) }}"
	return c.pinnedFile("kubectl_download_url", checksum, arch)
}

// HelmFile returns the archive of helm that the tree pins for Linux on an architecture, if it pins one.
func (c *Cluster) HelmFile(arch string) (manifests.File, bool) {
	return c.pinnedFile("helm_download_url", "{{ helm_archive_checksum }}", arch)
}

// pinnedFile evaluates a URL and its checksum for an architecture. An extra variable may still force another.
func (c *Cluster) pinnedFile(urlVariable, checksumTemplate, arch string) (manifests.File, bool) {
	target := c.FirstTarget()
	target.Scope = target.With(nil, []ansible.Vars{ansible.Facts(map[string]jinja.Value{"image_arch": arch})})
	url, urlErr := target.Text(urlVariable)
	rendered, checksumErr := target.Render(checksumTemplate)
	digits := strings.TrimPrefix(jinja.Str(rendered), "sha256:")
	if urlErr != nil || checksumErr != nil || len(digits) != 64 {
		return manifests.File{}, false
	}
	return manifests.File{URL: url, Checksum: "sha256:" + digits}, true
}

var helmPlatform = regexp.MustCompile(`linux-\w+(\.tar\.gz)$`)

// LocalHelmFile returns the archive of the tree's helm for this machine, if that is helm 3 or later.
// It has a checksum only for Linux.
func (c *Cluster) LocalHelmFile() (manifests.File, bool) {
	target := c.FirstTarget()
	url, err := target.Text("helm_download_url")
	if err != nil || !helmPlatform.MatchString(url) || strings.Contains(url, "helm-v2.") {
		return manifests.File{}, false
	}
	file := manifests.File{URL: helmPlatform.ReplaceAllString(url, runtime.GOOS+"-"+runtime.GOARCH+"$1")}
	checksum, err := target.Render("{{ helm_archive_checksums['" + runtime.GOARCH + "'][helm_version] }}")
	if err == nil && runtime.GOOS == "linux" {
		file.Checksum = "sha256:" + strings.TrimPrefix(jinja.Str(checksum), "sha256:")
	}
	return file, true
}
