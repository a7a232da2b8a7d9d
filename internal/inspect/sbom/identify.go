package sbom

import (
	"cmp"
	"html"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/spraycan/spraycan/internal/platform"
	"github.com/spraycan/spraycan/manifests"
)

var (
	// onGitHub matches a repository, and the tag of a release's file or of an archive.
	onGitHub = regexp.MustCompile(`^(?:(?:git\+)?https://|(?:ssh://)?git@)github\.com[/:]` +
		`([\w.-]+)/([\w.-]+?)(?:\.git)?` +
		`(?:/?|/releases/download/(.+)/[^/]+|/archive/(?:refs/tags/)?(.+?)\.(?:tar\.gz|zip)|/raw/([^/]+)/.+)$`)
	rawOnGitHub = regexp.MustCompile(
		`^https://raw\.githubusercontent\.com/([\w.-]+)/([\w.-]+)/(?:refs/(?:tags|heads)/)?([^/]+)/.+$`)
	versionInPath = regexp.MustCompile(`v?\d+\.\d+\.\d+(-(alpha|beta|rc)\.?\d+)?`)
)

// purlMakers has the kinds that have a type of package URL of their own. Each reports whether its type fits.
var purlMakers = map[manifests.Kind]func(manifests.Artifact) (purl, bool){
	manifests.KindImage:   imageURL,
	manifests.KindChart:   chartURL,
	manifests.KindPackage: packageURL,
	manifests.KindPython:  wheelURL,
}

// identify gives an artifact the most specific type of package URL that fits it.
func identify(a manifests.Artifact) purl {
	makePurl := purlMakers[a.Kind]
	if makePurl == nil {
		makePurl = gitHubURL
	}
	if p, fits := makePurl(a); fits {
		return p
	}
	return genericURL(a)
}

func imageURL(a manifests.Artifact) (purl, bool) {
	image, err := a.Parse()
	p := ociURL(image.Name, image.Version, a.Digest)
	if a.Local { // No registry has it.
		delete(p.qualifiers, "repository_url")
	}
	return p, err == nil
}

func wheelURL(a manifests.Artifact) (purl, bool) {
	file := fileName(a.Ref)
	name := strings.ReplaceAll(strings.ToLower(a.Name), "_", "-")
	p := purl{"pypi", "", name, strings.ToLower(a.Version), map[string]string{"file_name": file}}
	return p, strings.HasSuffix(file, ".whl") && name != ""
}

func ociURL(repository, tag, digest string) purl {
	qualifiers := map[string]string{"repository_url": repository, "tag": tag}
	return purl{kind: "oci", name: strings.ToLower(path.Base(repository)), version: digest, qualifiers: qualifiers}
}

func chartURL(a manifests.Artifact) (purl, bool) {
	chart, err := manifests.ParseChart(a.Ref)
	if err != nil {
		return purl{}, false
	}
	if chart.IsOCI() && len(a.Parts) > 0 {
		repository := strings.TrimPrefix(chart.Repo, "oci://") + "/" + chart.Name
		return ociURL(repository, strings.ReplaceAll(a.Version, "+", "_"), a.Parts[0].Digest), true
	}
	qualifiers := map[string]string{"repository_url": chart.Repo, "checksum": a.Digest}
	if a.Local {
		delete(qualifiers, "repository_url")
	}
	return purl{"generic", "", chart.Name, a.Version, qualifiers}, true
}

// packageURL identifies a deb or an rpm. It names the source package as "upstream",
// under which distributions publish advisories.
func packageURL(a manifests.Artifact) (purl, bool) {
	// Signing keys and modules' metadata are no packages.
	if len(a.Platforms) == 0 || downloadURL(a) == "" && !a.Local {
		return purl{}, false
	}
	os, _, _ := strings.Cut(a.Platforms[0], "/")
	system := platform.Lookup(os)
	p := purl{namespace: system.Vendor, name: a.Name, version: a.Version}
	p.qualifiers = map[string]string{"distro": strings.ToLower(system.OSReleaseID) + "-" + system.Version}
	switch {
	case a.Name == "" || system.Packaging == "":
		return purl{}, false
	case system.Packaging == platform.Apt:
		p.kind = "deb"
		p.name = strings.ToLower(a.Name)
		p.qualifiers["arch"] = debField(a, "Architecture")
		p.qualifiers["upstream"] = strings.NewReplacer(" (", "@", ")", "").Replace(debField(a, "Source"))
	default:
		p.kind = "rpm"
		if epoch, version, found := strings.Cut(a.Version, ":"); found {
			p.qualifiers["epoch"] = epoch
			p.version = version
		}
		p.qualifiers["arch"] = rpmField(a, "arch")
		p.qualifiers["upstream"] = rpmField(a, "rpm:sourcerpm")
	}
	return p, true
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
	if match == nil || a.Local {
		return purl{}, false
	}
	tag, _ := url.PathUnescape(cmp.Or(match[3:]...)) // A malformed one counts as none.
	p := purl{"github", strings.ToLower(match[1]), strings.ToLower(match[2]), cmp.Or(a.Commit, tag, a.Version), nil}
	if a.Kind.Info().PlainFile { // A release has many.
		p.qualifiers = map[string]string{"download_url": a.Ref}
	}
	return p, true
}

func genericURL(a manifests.Artifact) purl {
	p := purl{kind: "generic", name: nameOf(a), version: a.Version, qualifiers: map[string]string{}}
	if u, err := url.Parse(a.Ref); err == nil && a.Kind.Info().PlainFile {
		p.version = versionInPath.FindString(u.Path)
	}
	if repository := repositoryURL(a); repository != "" {
		p.qualifiers["vcs_url"] = "git+" + repository + "@" + a.Commit
		return p
	}
	p.qualifiers["download_url"] = downloadURL(a)
	if !a.Kind.Info().Repacked {
		p.qualifiers["checksum"] = a.Digest
	}
	return p
}

func nameOf(a manifests.Artifact) string {
	return cmp.Or(a.Kind.Info().OnlyName, a.Name, fileName(a.Ref))
}

func fileName(address string) string {
	if name, isLocal := strings.CutPrefix(address, manifests.LocalPrefix); isLocal {
		return name
	}
	u, err := url.Parse(address)
	if err != nil {
		return address
	}
	return cmp.Or(strings.Trim(path.Base("/"+u.Path), "/"), u.Host, address, "unnamed")
}

// downloadURL is empty unless the artifact's ref is a URL to get it from.
func downloadURL(a manifests.Artifact) string {
	if a.Local {
		return ""
	}
	u, err := url.Parse(a.Ref)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || a.Reference().Name != "" || a.Commit != "" {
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
