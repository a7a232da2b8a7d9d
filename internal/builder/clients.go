package builder

import (
	"cmp"
	"errors"
	"strings"

	"github.com/spraycan/spraycan/internal/ansible"
	"github.com/spraycan/spraycan/internal/clients"
	"github.com/spraycan/spraycan/internal/jinja"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/ref"
	"github.com/spraycan/spraycan/manifests"
)

// client is a program with which the site applies addons, and where kubespray pins it.
type client struct{ name, url, checksum string }

// planClients adds kubectl, and helm if asked, for the site's architecture.
func (b *Builder) planClients(plan *Plan, helm bool) {
	wanted := []client{{"kubectl", "kubectl_download_url", "{{ kubectl_binary_checksum | default(kubectl_checksums[image_arch][kube_version]) }}"}}
	if helm {
		wanted = append(wanted, client{"helm", "helm_download_url", "{{ helm_archive_checksum }}"})
	}
	arch := b.spec.Site.Arch
	for _, c := range wanted {
		carried := false
		for _, file := range b.spec.Extra.Files {
			carried = carried || clients.Version(c.name, arch, file.URL) != ""
		}
		cause := errors.New("the plan has no kubespray")
		for _, cluster := range plan.clusters {
			need, err := c.pinnedBy(cluster, arch)
			if cause = err; err == nil {
				plan.wants.Downloads, carried = append(plan.wants.Downloads, need), true
			}
		}
		if !carried {
			plan.warnf("addons need %s, and none is carried (%v), so the site's own is used; to carry one, add %s to extra.files",
				c.name, cause, clients.ExampleURL(c.name, arch))
		}
	}
}

func (c client) pinnedBy(cluster *kubespray.Cluster, arch string) (manifests.Need, error) {
	site := *cluster.Targets(cluster.FirstControlPlane())[0]
	site.Scope = site.With(nil, []ansible.Vars{ansible.Facts(map[string]jinja.Value{"image_arch": arch})})
	url, urlErr := site.Text(c.url)
	rendered, sumErr := site.Render(c.checksum)
	checksum := strings.TrimPrefix(jinja.Str(rendered), "sha256:")
	// The helm of old releases needs a server, and an inventory may set image_arch above all else.
	if cmp.Or(urlErr, sumErr) != nil || len(checksum) != 64 || clients.Version(c.name, arch, url) == "" {
		return manifests.Need{}, errors.New("kubespray pins none that fits linux/" + arch)
	}
	return manifests.Need{
		Kind: manifests.KindFile, Ref: ref.WithoutCredentials(url), Checksum: "sha256:" + checksum, Platforms: []string{"linux/" + arch},
		Origin: manifests.OriginAddon, Why: "the site applies addons with " + c.name,
	}, nil
}
