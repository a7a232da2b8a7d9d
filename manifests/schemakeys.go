package manifests

import (
	"strings"

	"github.com/spraycan/spraycan/internal/platform"
)

// specKey is what the schema says of a key, beyond the shape of its Go field.
type specKey struct {
	about    string
	required bool
	pattern  string
	types    []string
	examples []string // editors offer them as completions
}

const checksumSpelling = `^[ 0-9a-fA-F]*$|^ *[sS][hH][aA](256|512) *:[ 0-9a-fA-F]+$`

var (
	wordTypes   = []string{"string", "null"}
	valuesTypes = append([]string{"object"}, scalarTypes...)
	// To an editor, which reads YAML 1.2, `no` and `off` are strings.
	switchSpelling = anyCase("y|yes|on|n|no|off")
)

func archKey(about string) specKey {
	var names, spellings []string
	for _, arch := range platform.Architectures() {
		names = append(names, arch.Name)
		spellings = append(spellings, arch.Spellings()...)
	}
	pattern := anyCase("(linux/)?(" + strings.Join(spellings, "|") + ")?")
	return specKey{about: about, types: wordTypes, pattern: pattern, examples: names}
}

// specKeys is indexed by Go type and YAML key.
var specKeys = map[string]specKey{
	"Spec.name": {
		about: "The bundle's name at a site and in its URLs: up to 63 lower-case letters and digits, " +
			"with single . _ or - between them.",
		required: true, pattern: namePattern.String(), types: []string{"string", "number", "boolean"},
	},
	"Spec.kubespray": {about: "The release to bundle. Without it, the bundle holds only addons and extras."},
	"Spec.inventories": {
		about: "Files or directories, one for each cluster. The bundle holds what any of them needs. " +
			"They are never packed.",
	},
	"Spec.vars": {
		about: "As Ansible's -e. They travel in the bundle, so keep secrets in the inventory.",
		types: []string{"object", "null"},
	},
	"Spec.nodes":      {about: "Each kind of machine in the clusters. The default is amd64 with no OS packages."},
	"Spec.site":       {about: "The Linux machine that serves the bundle and runs Ansible."},
	"Spec.controller": {about: "Python and Ansible for the site, or false to leave them out."},
	"Spec.galaxy":     {about: "A Galaxy requirements file."},
	"Spec.addons": {
		about: "Each a name of the catalog, name@version, a directory such as ./addons/mine, or {name, version, " +
			"values}.",
	},
	"Spec.survey": {about: "Files that `spraycan survey` wrote. The bundle holds the updates for their packages."},
	"Spec.extra":  {about: "What to carry besides kubespray's own needs."},
	"Spec.images": {about: "How much of each image travels. Images to carry go under extra.images."},
	"Spec.upstreams": {
		about: "Maps a URL prefix or a registry to the place to fetch it from instead. " +
			"The bundle keeps the original names.",
	},
	"Spec.exclude": {about: "Files, images, charts and packages to leave out. The lock records them."},
	"Spec.external": {
		about: "Hosts, or paths on them, that are already inside the gap. " +
			"They are neither carried nor redirected.",
	},
	"Spec.replaces": {
		about: "Earlier mirrors inside the gap, whose place the site takes. " +
			"What the inventory points there is planned by kubespray's own names.",
	},
	"Spec.accept": {about: "Checksums to expect in place of kubespray's or the lock's."},
	"Spec.waive":  {about: "Gaps that may pass. The lock records them."},

	"Waiver.gap": {about: "The gap's ID, as plan prints it.", required: true},
	"Waiver.reason": {
		about:    "Why the gap does no harm here. Whoever approves the transfer reads this.",
		required: true,
	},

	"Kubespray.version": {about: "A tag, with or without its v, or a commit."},
	"Kubespray.source": {
		about: "A directory, a tarball (path or URL) or a git URL, in place of the official release.",
	},
	"Kubespray.patches": {about: "Patch files, as git diff writes them, applied in order to a copy of the source."},

	"Node.os": {
		about: "The distribution and its version. Without it, no OS packages are carried.", types: wordTypes,
		pattern:  anyCase("((" + distributionNames() + `)[-_ ]?[0-9]+(\.[0-9]+)?)?`),
		examples: []string{"debian-12", "ubuntu-24.04", "rocky-9", "alma-10"},
	},
	"Node.arch":     archKey("The default is amd64."),
	"Node.repos":    {about: "Replaces the distribution's package repositories."},
	"Node.packages": {about: "OS packages, or .deb and .rpm files, for this kind of node alone."},

	"Repo.url":         {about: "The repository's base URL.", required: true},
	"Repo.suites":      {about: "For apt: suites such as bookworm and bookworm-updates."},
	"Repo.components":  {about: "For apt: components such as main."},
	"Repo.key":         {about: "Files or URLs of the OpenPGP keys that sign the repository."},
	"Repo.client_cert": {about: "A PEM certificate, for a repository that asks for one, as RHEL's do."},
	"Repo.client_key":  {about: "The PEM key of client_cert."},

	"Site.arch": archKey("The default is amd64."),

	"Controller.python": {
		about: "A minor version for a portable CPython, or system- and a version for the site's own. " +
			"By default the release's Ansible decides.",
		pattern: "^$|" + pythonPattern.String(), examples: []string{"3.12", "system-3.11"},
	},
	"Controller.index": {about: "The URL of a Python package index."},

	"Addon.name":    {about: "A name of the catalog, or a directory with an addon.yaml.", required: true},
	"Addon.version": {about: "The version to carry, in place of the addon's default."},
	"Addon.values":  {about: "Helm values, as a mapping or a file. They travel in the bundle.", types: valuesTypes},

	"Extra.files":    {about: "URLs, each alone or as {url, checksum}, and files on this machine as {path}."},
	"Extra.images":   {about: "Image references or {archive}, carried for every architecture of the cluster."},
	"Extra.charts":   {about: "Helm charts, with the images that they run."},
	"Extra.packages": {about: "OS packages, or .deb and .rpm files, for every node that has an os."},
	"Extra.python":   {about: "Python requirements for the controller."},

	"Images.platforms": {
		about: "With nodes, the default, an image travels for the nodes' architectures. With all, " +
			"it travels whole, for a registry that refuses a sparse index.",
		types: wordTypes, pattern: anyCase("(nodes|all)?"), examples: []string{"nodes", "all"},
	},
	"Images.signatures": {
		about:   "With false, the signatures, attestations and other referrers of images stay behind.",
		pattern: switchSpelling,
	},
	"Images.verify": {about: "Who must have signed which images. cosign checks it, and the lock records it."},

	"Verification.ref": {
		about:    "Images, in which * stands for any text. The first ref that matches an image applies.",
		required: true,
	},
	"Verification.key":      {about: "The file of the signer's public key."},
	"Verification.identity": {about: "In place of a key, the subject of a Sigstore certificate. It may have *."},
	"Verification.issuer":   {about: "The URL of the OIDC issuer that vouches for the identity."},

	"Image.name":    {about: "A reference. Beside archive, it names the only image there, or picks one of several."},
	"Image.archive": {about: "What docker save, podman save, BuildKit or skopeo wrote: a file or a directory."},

	"Package.name": {about: "A package, as apt or dnf would be asked for it."},
	"Package.path": {about: "A .deb or .rpm file. Its dependencies come from the node's repositories."},
	"Package.key":  {about: "Files or URLs of the OpenPGP keys that sign an .rpm file."},

	"File.url":      {about: "An http or https URL, without credentials. Beside path, it is only the file's name."},
	"File.path":     {about: "A file on this machine. Without a url, it is served below /files/local/."},
	"File.checksum": {about: "sha256: or sha512:, and the hex digits.", pattern: checksumSpelling},

	"Chart.repo":    {about: "The URL of an HTTP repository, or oci:// and the path that holds the chart."},
	"Chart.path":    {about: "A chart's directory or .tgz on this machine, in place of repo, name and version."},
	"Chart.name":    {about: "The chart's name. An oci:// repo may end in it instead."},
	"Chart.version": {about: "One exact version, such as 1.2.3."},
	"Chart.values": {
		about: "The values that decide which images the chart runs, as a mapping or a file. " +
			"They are not carried.",
		types: valuesTypes,
	},

	"Exclusion.ref":    {about: "A URL, image, chart or package, in which * stands for any text.", required: true},
	"Exclusion.arch":   archKey("Leaves it out for this architecture only."),
	"Exclusion.reason": {about: "Why it is not needed.", required: true},

	"Acceptance.ref": {about: "The URL of a file, or a chart's repository, name and version.", required: true},
	"Acceptance.checksum": {
		about:    "sha256: or sha512:, and the hex digits.",
		required: true, pattern: checksumSpelling,
	},
	"Acceptance.reason": {about: "Why it differs.", required: true},
}
