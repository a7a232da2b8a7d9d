package sbom

import (
	"cmp"
	"html"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/platform"
	"github.com/spraycan/spraycan/manifests"
)

var (
	// onGitHub matches a repository, and the tag of a release's file or of an archive.
	onGitHub = regexp.MustCompile(`^(?:(?:git\+)?https://|(?:ssh://)?git@)github\.com[/:]([\w.-]+)/([\w.-]+?)(?:\.git)?` +
		`(?:/?|/releases/download/(.+)/[^/]+|/archive/(?:refs/tags/)?(.+?)\.(?:tar\.gz|zip)|/raw/([^/]+)/.+)$`)
	rawOnGitHub   = regexp.MustCompile(`^https://raw\.githubusercontent\.com/([\w.-]+)/([\w.-]+)/(?:refs/(?:tags|heads)/)?([^/]+)/.+$`)
	versionInPath = regexp.MustCompile(`v?\d+\.\d+\.\d+(-(alpha|beta|rc)\.?\d+)?`)
)

// identify gives an artifact the most specific type of package URL that fits it.
func identify(a manifests.Artifact) purl {
	switch a.Kind {
	case manifests.KindImage:
		if image, err := layout.ParseImage(a.Ref); err == nil {
			return ociURL(image.Name(), image.Tag, a.Digest)
		}
	case manifests.KindChart:
		if chart, err := manifests.ParseChart(a.Ref); err == nil {
			return chartURL(chart, a)
		}
	case manifests.KindPackage:
		if len(a.Platforms) > 0 && downloadURL(a) != "" { // Signing keys and modules' metadata are no packages.
			return packageURL(a)
		}
	case manifests.KindPython:
		if file := fileName(a.Ref); strings.HasSuffix(file, ".whl") && a.Name != "" {
			name := strings.ReplaceAll(strings.ToLower(a.Name), "_", "-")
			return purl{"pypi", "", name, strings.ToLower(a.Version), map[string]string{"file_name": file}}
		}
	case manifests.KindFile, manifests.KindSource, manifests.KindGalaxy:
		if p, ok := gitHubURL(a); ok {
			return p
		}
	}
	return genericURL(a)
}

func ociURL(repository, tag, digest string) purl {
	return purl{"oci", "", strings.ToLower(path.Base(repository)), digest, map[string]string{"repository_url": repository, "tag": tag}}
}

func chartURL(chart manifests.Chart, a manifests.Artifact) purl {
	if chart.IsOCI() && len(a.Parts) > 0 {
		repository := strings.TrimPrefix(chart.Repo, "oci://") + "/" + chart.Name
		return ociURL(repository, strings.ReplaceAll(a.Version, "+", "_"), a.Parts[0].Digest)
	}
	return purl{"generic", "", chart.Name, a.Version, map[string]string{"repository_url": chart.Repo, "checksum": a.Digest}}
}

// packageURL names the source package as "upstream", under which distributions publish advisories.
func packageURL(a manifests.Artifact) purl {
	os, _, _ := strings.Cut(a.Platforms[0], "/")
	system := platform.Lookup(os)
	p := purl{namespace: system.Vendor, name: a.Name, version: a.Version}
	p.qualifiers = map[string]string{"distro": strings.ToLower(system.OSReleaseID) + "-" + system.Version}
	switch {
	case a.Name == "" || system.Packaging == "":
		return genericURL(a)
	case system.Packaging == platform.Apt:
		p.kind, p.name = "deb", strings.ToLower(a.Name)
		p.qualifiers["arch"] = debField(a, "Architecture")
		p.qualifiers["upstream"] = strings.NewReplacer(" (", "@", ")", "").Replace(debField(a, "Source"))
	default:
		p.kind = "rpm"
		if epoch, version, found := strings.Cut(a.Version, ":"); found {
			p.qualifiers["epoch"], p.version = epoch, version
		}
		p.qualifiers["arch"], p.qualifiers["upstream"] = rpmField(a, "arch"), rpmField(a, "rpm:sourcerpm")
	}
	return p
}

func debField(a manifests.Artifact, name string) string {
	return strings.TrimSpace(between("\n"+a.Metadata, "\n"+name+":", "\n"))
}

func rpmField(a manifests.Artifact, name string) string {
	return html.UnescapeString(between(a.Metadata, "<"+name+">", "<"))
}

func between(s, before, after string) string {
	_, s, _ = strings.Cut(s, before)
	s, _, _ = strings.Cut(s, after)
	return s
}

func gitHubURL(a manifests.Artifact) (purl, bool) {
	match := onGitHub.FindStringSubmatch(a.Ref)
	if match == nil {
		match = rawOnGitHub.FindStringSubmatch(a.Ref)
	}
	if match == nil {
		return purl{}, false
	}
	tag, _ := url.PathUnescape(cmp.Or(match[3:]...)) // A malformed one counts as none.
	p := purl{"github", strings.ToLower(match[1]), strings.ToLower(match[2]), cmp.Or(a.Commit, tag, a.Version), nil}
	if a.Kind == manifests.KindFile { // A release has many.
		p.qualifiers = map[string]string{"download_url": a.Ref}
	}
	return p, true
}

func genericURL(a manifests.Artifact) purl {
	p := purl{kind: "generic", name: nameOf(a), version: a.Version, qualifiers: map[string]string{}}
	if u, err := url.Parse(a.Ref); err == nil && a.Kind == manifests.KindFile {
		p.version = versionInPath.FindString(u.Path)
	}
	if repository := repositoryURL(a); repository != "" {
		p.qualifiers["vcs_url"] = "git+" + repository + "@" + a.Commit
		return p
	}
	p.qualifiers["download_url"] = downloadURL(a)
	if !isRepacked(a) {
		p.qualifiers["checksum"] = a.Digest
	}
	return p
}

// isRepacked reports whether the bundle's bytes may be a tar that spraycan made of upstream's.
func isRepacked(a manifests.Artifact) bool {
	return a.Kind == manifests.KindSource || a.Kind == manifests.KindGalaxy
}

func nameOf(a manifests.Artifact) string {
	if a.Kind == manifests.KindSource {
		return "kubespray"
	}
	return cmp.Or(a.Name, fileName(a.Ref))
}

func fileName(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return address
	}
	return cmp.Or(strings.Trim(path.Base("/"+u.Path), "/"), u.Host, address, "unnamed")
}

// downloadURL is empty unless the artifact's ref is a URL to get it from.
func downloadURL(a manifests.Artifact) string {
	u, err := url.Parse(a.Ref)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || a.Kind == manifests.KindChart || a.Commit != "" {
		return ""
	}
	return u.String()
}

// repositoryURL is empty unless the artifact is a checkout of a remote repository.
func repositoryURL(a manifests.Artifact) string {
	address := strings.TrimPrefix(a.Ref, "git+")
	if host, repository, found := strings.Cut(address, ":"); found && strings.Contains(host, "@") {
		address = "ssh://" + host + "/" + strings.TrimPrefix(repository, "/")
	}
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || a.Commit == "" {
		return ""
	}
	return u.String()
}
