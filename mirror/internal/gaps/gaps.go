// Package gaps is the table of the gaps that are found while something is pinned. A lock records
// only their IDs, so each is described from its ID alone.
package gaps

import (
	"fmt"
	"strings"

	"github.com/spraycan/spraycan/internal/gap"
)

// Kind is the first part of an ID. Users have these in their specs, so they never change.
type Kind string

// The kinds. The subject of those about packages is "<os>/<arch>:<packages>".
const (
	NoLength            Kind = "no-length"
	ExpiredRepository   Kind = "expired-repository"
	NoSecuritySuite     Kind = "no-security-suite"
	UnsignedRepository  Kind = "unsigned-repository"
	PackageMissing      Kind = "package-missing"
	PackageConflict     Kind = "package-conflict"
	PackageUpgrade      Kind = "package-upgrade"
	PackageSource       Kind = "package-source"
	PackageUpdate       Kind = "package-update"
	KernelModules       Kind = "kernel-modules"
	KernelUpdates       Kind = "kernel-updates"
	RoleSource          Kind = "role-source"
	RoleVersion         Kind = "role-version"
	CollectionSignature Kind = "collection-signature"
	CollectionManifest  Kind = "collection-manifest"
	Signatures          Kind = "signatures"
)

// descriptions have a %s for the subject in what.
var descriptions = map[Kind]struct{ what, fix string }{
	NoLength: {
		"%s has no checksum and the server sends no length, so a cut download would not be noticed",
		"give the file's checksum in the spec",
	},
	ExpiredRepository: {
		"the repository %s has expired, so it may lack security updates, and updated nodes may fail to install from it",
		"use a mirror that is kept up to date",
	},
	NoSecuritySuite: {
		"the repositories of %s lack its security updates, so a node that has those cannot install from the bundle",
		"add the release's -security suite to the node's repos; if the nodes never got updates, accept this gap",
	},
	UnsignedRepository: {
		"the repository %s has no repomd.xml.asc and comes over plain HTTP, so anyone on the way can hold back updates",
		"use an https URL, or sign the repository's metadata",
	},
	PackageMissing: {
		"no repository has %s, which a deployment needs on nodes that do not have it yet",
		"add the distribution's main repository to the node's repos",
	},
	PackageConflict: {
		"%s cannot be installed together with the other packages, so a node that asks for all of them will fail",
		"ask for only one of the packages that conflict; if they are for different hosts, accept this gap",
	},
	PackageUpgrade: {
		"%s cannot be carried, and a node that is not freshly installed may need it to install the other packages",
		"add the repository that has what it needs to the node's repos, or remove the version pin that keeps it out",
	},
	PackageSource: {
		"%s is installed on surveyed nodes from elsewhere, or is newer than the repositories, so it gets no updates",
		"add its repository to the node's repos, or its file to packages; if it needs no updates, list it under exclude",
	},
	PackageUpdate: {
		"%s is installed on surveyed nodes, and its update cannot be carried",
		"add the repository that has what it needs to the node's repos, or remove the version pin that keeps it out",
	},
	KernelModules: {
		"%s cannot be carried, so a kernel of the surveyed nodes would lack those modules",
		"add the repository that has it to the node's repos; if no node will start that kernel, accept this gap",
	},
	KernelUpdates: {
		"%s is installed on surveyed nodes for one version alone, so apt would never give them a newer kernel",
		"add a package such as linux-image-amd64 or linux-image-generic to packages, and install it on the nodes",
	},
	RoleSource: {
		"a Galaxy role depends on the role %s, which has no source, so the bundle does not have it",
		"list that role with its src in the Galaxy requirements file; if your playbooks bring it, accept this gap",
	},
	RoleVersion: {
		"the role %s is asked for, but the bundle has another role or version under that name",
		"ask for the same version in the Galaxy requirements file, or use a version of the role that depends on it",
	},
	CollectionManifest: {
		"the collection %s chooses its files with `manifest`, which spraycan does not follow, so more files may travel",
		"build it with `ansible-galaxy collection build` and name that archive, or use `build_ignore`",
	},
	Signatures: {
		"images of %s may lack some of their signatures, so a cluster that checks those may refuse their pods",
		"if the registry refused, have it allow your login the referrers API and the tags sha256-*; " +
			"if no cluster checks signatures, set `images: {signatures: false}`",
	},
	CollectionSignature: {
		"the collection %s has `signatures`, and spraycan does not check them",
		"check them with `ansible-galaxy collection verify`, then remove `signatures` or accept this gap",
	},
}

// About returns the gap of this kind for a subject. Details are added to its description.
func (k Kind) About(subject string, details ...string) gap.Gap {
	description, known := descriptions[k]
	if !known {
		description.what = "a newer spraycan found a gap about %s when it wrote the lock"
		description.fix = "run `spraycan lock` with that version to see it"
	}
	what := fmt.Sprintf(description.what, subject)
	if len(details) > 0 {
		what += " (" + strings.Join(details, "; ") + ")"
	}
	return gap.Gap{ID: string(k) + ":" + subject, What: what, Fix: description.fix}
}

// FromID describes a gap that a lock has recorded.
func FromID(id string) gap.Gap {
	kind, subject, _ := strings.Cut(id, ":")
	recorded := Kind(kind).About(subject, "found when this was locked")
	recorded.Fix += "; if the cause is gone, run `spraycan refresh`"
	return recorded
}
