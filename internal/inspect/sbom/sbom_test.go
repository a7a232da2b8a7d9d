package sbom

import (
	"strings"
	"testing"

	"github.com/package-url/packageurl-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/cyclonedx"
)

var digest = "sha256:" + strings.Repeat("ab", 32)

func artifact(kind manifests.Kind, ref, name, version string) manifests.Artifact {
	return manifests.Artifact{Need: manifests.Need{Kind: kind, Ref: ref}, Blob: manifests.Blob{Digest: digest}, Name: name, Version: version}
}

func osPackage(platform, name, version, metadata string) manifests.Artifact {
	a := artifact(manifests.KindPackage, "https://mirror.example.org/"+name, name, version)
	a.Platforms, a.Metadata = []string{platform}, metadata
	return a
}

func checkout(kind manifests.Kind, ref, name string) manifests.Artifact {
	a := artifact(kind, ref, name, "main")
	a.Commit = "0123abc"
	return a
}

func write(t *testing.T, artifacts ...manifests.Artifact) string {
	var out strings.Builder
	require.NoError(t, Write(&out, &bundle.Manifest{Name: "prod", Sequence: 1, Lock: &manifests.Lock{Artifacts: artifacts}}))
	return out.String()
}

func TestPackageURLs(t *testing.T) {
	t.Parallel()
	const file, image, source = manifests.KindFile, manifests.KindImage, manifests.KindSource
	// Slashes in qualifiers stand as "^" and the digest as "SUM", to be readable.
	for want, a := range map[string]manifests.Artifact{
		"oci/nginx@SUM?repository_url=docker.io^library^nginx&tag=1.27": artifact(image, "nginx:1.27", "", ""),
		"oci/b@SUM?repository_url=example.org:5000^a^b":                 artifact(image, "example.org:5000/a/b@"+digest, "", ""),

		"deb/debian/libattr1@1:2.4.47-2%2Bb1?arch=amd64&distro=debian-12&upstream=attr%401:2.4.47-2": osPackage(
			"debian-12/amd64", "libattr1", "1:2.4.47-2+b1", "Package: libattr1\nSource: attr (1:2.4.47-2)\nArchitecture: amd64\n"),
		"deb/ubuntu/g%2B%2B@4~rc1?arch=all&distro=ubuntu-24.04": osPackage("ubuntu-24.04/arm64", "g++", "4~rc1", "Architecture: all"),
		"rpm/almalinux/perl-DBI@1.6-1.el9?arch=i686&distro=almalinux-9&epoch=4&upstream=perl-DBI-1.6-1.el9.src.rpm": osPackage(
			"alma-9/amd64", "perl-DBI", "4:1.6-1.el9", "<arch>i686</arch><rpm:sourcerpm>perl-DBI-1.6-1.el9.src.rpm</rpm:sourcerpm>"),
		"rpm/redhat/a@2%5Egit1-1?arch=noarch&distro=rhel-9.4": osPackage("rhel-9.4/amd64", "a", "2^git1-1", "<arch>noarch</arch>"),

		"pypi/my-library@1.0%2Blocal?file_name=My_Library-1.0%2Blocal-py3-none-any.whl": artifact(
			manifests.KindPython, "https://example.org/My_Library-1.0%2Blocal-py3-none-any.whl", "My_Library", "1.0+local"),

		"github/kubernetes-sigs/kubespray@v2.31.0": artifact(source, "https://github.com/kubernetes-sigs/kubespray/archive/v2.31.0.tar.gz", "", "v2.31.0"),
		"github/acme/fork@0123abc":                 checkout(source, "git@github.com:Acme/Fork.git", ""),
		"github/a/b@x%2Fv1?download_url=https:^^github.com^a^b^releases^download^x^v1^b.tgz": artifact(
			file, "https://github.com/a/b/releases/download/x/v1/b.tgz", "", ""),
		"github/a/b@v2?download_url=https:^^raw.githubusercontent.com^a^b^v2^c.yaml": artifact(file, "https://raw.githubusercontent.com/a/b/v2/c.yaml", "", ""),

		"generic/kubelet@v1.35.4?checksum=SUM&download_url=https:^^dl.k8s.io^release^v1.35.4^kubelet": artifact(
			file, "https://dl.k8s.io/release/v1.35.4/kubelet", "", ""),
		"generic/a%20b?checksum=SUM&download_url=http:^^10.0.0.1^a%2520b%3Fx%3D1%26y": artifact(file, "http://10.0.0.1/a b?x=1&y", "", ""),
		"generic/web@1.2.3?checksum=SUM&repository_url=https:^^example.org^charts": artifact(
			manifests.KindChart, "https://example.org/charts web 1.2.3", "web", "1.2.3"),
		"generic/web@main?vcs_url=git%2Bssh:^^git%40example.org^web.git%400123abc": checkout(manifests.KindGalaxy, "git@example.org:web.git", "web"),
		"generic/kubespray@v2.31.0": artifact(source, "kubespray", "", "v2.31.0"),
	} {
		component := cyclonedx.Components(t, write(t, a))[0]
		assert.Equal(t, "pkg:"+strings.NewReplacer("^", "%2F", "SUM", digest).Replace(want), component.PackageURL)
	}
}

func TestAnyTextComesBackFromAPackageURL(t *testing.T) {
	t.Parallel()
	word := rapid.StringOfN(rapid.RuneFrom([]rune("aZ0 +%@?#&=:~^'<é\n")), 1, 8, -1)
	rapid.Check(t, func(t *rapid.T) {
		name, version, value := word.Draw(t, "name"), word.Draw(t, "version"), word.Draw(t, "value")
		parsed, err := packageurl.FromString(purl{"generic", "", name, version, map[string]string{"key": value, "none": ""}}.String())
		require.NoError(t, err)
		require.Equal(t, []string{name, version}, []string{parsed.Name, parsed.Version})
		require.Equal(t, map[string]string{"key": value}, parsed.Qualifiers.Map())
	})
}

func TestOddLocksStillGiveAValidDocument(t *testing.T) {
	t.Parallel()
	twice := osPackage("debian-12/amd64", "a", "1", "Architecture: all")
	document := write(t, twice, twice, artifact("future", "", "", ""), artifact(manifests.KindImage, "<no image>", "", ""),
		artifact(manifests.KindFile, "https://example.org/?a b\"<", "", ""), artifact(manifests.KindGalaxy, "./my role", "my role", ""))
	assert.Len(t, cyclonedx.Components(t, document), 6)
	assert.Empty(t, cyclonedx.Components(t, write(t)))
	assert.Error(t, cyclonedx.Validate(t, strings.Replace(document, `"SHA-256"`, `"SHA-257"`, 1)), "the schema can refuse")
}
