// Package platform has the tables of the distributions, package managers and architectures that nodes may have.
//
// To support another distribution, add a row to distributions. The rest of spraycan asks through [Lookup].
package platform

// Distribution is a row of the table of distributions.
type Distribution struct {
	// Name is how specs, locks and URLs spell it. A spec may also use one of the Aliases.
	Name      string
	Aliases   []string
	Packaging Packaging
	Numbering Numbering
	// AnsibleName is Ansible's fact "distribution".
	AnsibleName string
	// OSReleaseID is the ID in /etc/os-release.
	OSReleaseID string
	// Vendor is the namespace of its package URLs.
	Vendor string
	// DockerFlavor is the distribution whose packages from Docker it installs. It is empty if it has its own.
	DockerFlavor string
	// ImagePattern is the reference of its official container image, from which a rehearsal makes nodes.
	// {version} and {major} stand for those of the release, and {minor} for its version if that has a dot, or "latest".
	ImagePattern string
	// Archive (apt) or Mirror (rpm) is where packages come from for a node without repos.
	Archive *AptArchive
	Mirror  *RPMMirror
	// Releases are those of which something is known. A spec may name others.
	Releases []Release
}

// Numbering says how much of a version number names a release.
type Numbering int

// The numberings.
const (
	MinorOptional Numbering = iota // rocky-9 follows the newest minor release, and rocky-9.4 stays
	MinorDropped                   // debian-12.5 is debian-12
	MinorRequired                  // ubuntu-24 could be 24.04 or 24.10
)

// Release is one version of a distribution.
type Release struct {
	Version string
	// Codename is Ansible's fact "distribution_release", and apt's suite.
	Codename string
	// Glibc is stated where it is older than 2.34, which a Go program needs if it is linked on a present system.
	Glibc string
	// Python is the version of the system's own, with which Ansible manages packages.
	Python string
	// Retired marks a release for which the distribution's Archive cannot be used.
	Retired bool
	// Fingerprints are those of the keys that sign the release's packages on the distribution's Mirror.
	Fingerprints []string
}

// AptArchive is a distribution's default apt repositories.
type AptArchive struct {
	// FromBuilder takes the repositories from the apt sources of the machine that builds, in place of the URLs.
	FromBuilder bool
	// URL and SecurityURL serve amd64, and PortsURL the other architectures.
	URL, SecurityURL, PortsURL string
	Components                 []string
	// Keyring is the name of the keyring's package, and with ".gpg" that of its file.
	Keyring string
	// Fingerprint, if set, is the only key of the keyring to trust. The keyring may then come from the archive.
	Fingerprint string
}

// RPMMirror is a distribution's default rpm repositories, each at URL/<version>/<repository>/<machine>/os.
type RPMMirror struct {
	URL string
	// VaultURL has the minor releases that are no longer current.
	VaultURL     string
	Repositories []string
	// KeyPrefix and the major version give the name of the key's file under URL.
	KeyPrefix string
}

var distributions = []Distribution{
	{
		Name: "debian", Packaging: Apt, Numbering: MinorDropped,
		AnsibleName: "Debian", OSReleaseID: "debian", Vendor: "debian", DockerFlavor: "debian",
		ImagePattern: "docker.io/library/debian:{version}",
		Archive:      &AptArchive{FromBuilder: true, Keyring: "debian-archive-keyring"},
		Releases: []Release{
			{Version: "9", Python: "3.5", Codename: "stretch", Glibc: "2.24", Retired: true},
			{Version: "10", Python: "3.7", Codename: "buster", Glibc: "2.28", Retired: true},
			{Version: "11", Python: "3.9", Codename: "bullseye", Glibc: "2.31"},
			{Version: "12", Python: "3.11", Codename: "bookworm"},
			{Version: "13", Python: "3.13", Codename: "trixie"},
			{Version: "14", Python: "3.13", Codename: "forky"},
		},
	},
	{
		Name: "ubuntu", Packaging: Apt, Numbering: MinorRequired,
		AnsibleName: "Ubuntu", OSReleaseID: "ubuntu", Vendor: "ubuntu", DockerFlavor: "ubuntu",
		ImagePattern: "docker.io/library/ubuntu:{version}",
		Archive: &AptArchive{
			URL:         "http://archive.ubuntu.com/ubuntu",
			SecurityURL: "http://security.ubuntu.com/ubuntu",
			PortsURL:    "http://ports.ubuntu.com/ubuntu-ports",
			Components:  []string{"main", "restricted", "universe", "multiverse"},
			Keyring:     "ubuntu-archive-keyring",
			Fingerprint: "F6ECB3762474EDA9D21B7022871920D1991BC93C", // Archive Automatic Signing Key (2018)
		},
		Releases: []Release{
			{Version: "16.04", Python: "3.5", Codename: "xenial", Glibc: "2.23", Retired: true},
			{Version: "18.04", Python: "3.6", Codename: "bionic", Glibc: "2.27", Retired: true},
			{Version: "20.04", Python: "3.8", Codename: "focal", Glibc: "2.31"},
			{Version: "22.04", Python: "3.10", Codename: "jammy"},
			{Version: "24.04", Python: "3.12", Codename: "noble"},
			{Version: "26.04", Python: "3.14", Codename: "resolute"},
		},
	},
	{
		Name: "rocky", Aliases: []string{"rockylinux"}, Packaging: RPM,
		AnsibleName: "Rocky", OSReleaseID: "rocky", Vendor: "rocky", DockerFlavor: "rhel",
		ImagePattern: "quay.io/rockylinux/rockylinux:{version}",
		Mirror: &RPMMirror{
			URL:          "https://dl.rockylinux.org/pub/rocky",
			VaultURL:     "https://dl.rockylinux.org/vault/rocky",
			Repositories: []string{"BaseOS", "AppStream", "extras"},
			KeyPrefix:    "RPM-GPG-KEY-Rocky-",
		},
		Releases: []Release{
			{
				Version: "8", Python: "3.6", Codename: "Green Obsidian", Glibc: "2.28",
				Fingerprints: []string{"7051C470A929F454CEBE37B715AF5DAC6D745A60"},
			},
			{
				Version: "9", Python: "3.9", Codename: "Blue Onyx",
				Fingerprints: []string{"21CB256AE16FC54C6E652949702D426D350D275D"},
			},
			{
				Version: "10", Python: "3.12", Codename: "Red Quartz",
				Fingerprints: []string{"FC226859C0860BF0DDB95B085B106C736FEDFC85"},
			},
		},
	},
	{
		Name: "alma", Aliases: []string{"almalinux"}, Packaging: RPM,
		AnsibleName: "AlmaLinux", OSReleaseID: "almalinux", Vendor: "almalinux", DockerFlavor: "rhel",
		ImagePattern: "docker.io/library/almalinux:{version}",
		Mirror: &RPMMirror{
			URL:          "https://repo.almalinux.org/almalinux",
			VaultURL:     "https://vault.almalinux.org",
			Repositories: []string{"BaseOS", "AppStream", "extras"},
			KeyPrefix:    "RPM-GPG-KEY-AlmaLinux-",
		},
		Releases: []Release{
			{
				Version: "8", Python: "3.6", Glibc: "2.28",
				Fingerprints: []string{
					"5E9B8F5617B5066CE92057C3488FCF7C3ABB34F8",
					"BC5EDDCADF502C077F1582882AE81E8ACED7258B",
				},
			},
			{Version: "9", Python: "3.9", Fingerprints: []string{"BF18AC2876178908D6E71267D36CB86CB86B3716"}},
			{Version: "10", Python: "3.12", Fingerprints: []string{"EE6DB7B98F5BF5EDD9DA0DE5DEE5C11CC2A1E572"}},
		},
	},
	{
		Name: "rhel", Aliases: []string{"redhat"}, Packaging: RPM,
		AnsibleName: "RedHat", OSReleaseID: "rhel", Vendor: "redhat", DockerFlavor: "rhel",
		ImagePattern: "registry.access.redhat.com/ubi{major}/ubi:{minor}",
		Releases: []Release{
			{Version: "7", Python: "2.7", Glibc: "2.17"},
			{Version: "8", Python: "3.6", Codename: "Ootpa", Glibc: "2.28"},
			{Version: "9", Python: "3.9", Codename: "Plow"},
			{Version: "10", Python: "3.12", Codename: "Coughlan"},
		},
	},
	{
		Name: "centos", Packaging: RPM,
		AnsibleName: "CentOS", OSReleaseID: "centos", Vendor: "centos", DockerFlavor: "rhel",
		ImagePattern: "quay.io/centos/centos:stream{major}",
		Releases: []Release{
			{Version: "7", Python: "2.7", Glibc: "2.17"},
			{Version: "8", Python: "3.6", Glibc: "2.28"},
			{Version: "9", Python: "3.9"},
			{Version: "10", Python: "3.12"},
		},
	},
	{
		Name: "oracle", Aliases: []string{"oraclelinux", "ol"}, Packaging: RPM,
		AnsibleName: "OracleLinux", OSReleaseID: "ol", Vendor: "oracle", DockerFlavor: "rhel",
		ImagePattern: "docker.io/library/oraclelinux:{version}",
		Releases: []Release{
			{Version: "7", Python: "2.7", Glibc: "2.17"},
			{Version: "8", Python: "3.6", Glibc: "2.28"},
			{Version: "9", Python: "3.9"},
			{Version: "10", Python: "3.12"},
		},
	},
	{
		Name: "fedora", Packaging: RPM,
		AnsibleName: "Fedora", OSReleaseID: "fedora", Vendor: "fedora", DockerFlavor: "fedora",
		ImagePattern: "quay.io/fedora/fedora:{major}",
	},
	{
		Name: "amazon", Packaging: RPM,
		AnsibleName: "Amazon", OSReleaseID: "amzn", Vendor: "amazon",
		ImagePattern: "public.ecr.aws/amazonlinux/amazonlinux:{major}",
		Releases:     []Release{{Version: "2", Python: "2.7", Glibc: "2.26"}},
	},
	{
		Name: "openeuler", Packaging: RPM,
		AnsibleName: "openEuler", OSReleaseID: "openEuler", Vendor: "openeuler",
		ImagePattern: "docker.io/openeuler/openeuler:{version}",
		Releases:     []Release{{Version: "20", Python: "3.7", Glibc: "2.28"}},
	},
}

// Distributions returns the table, which must not be changed.
func Distributions() []Distribution { return distributions }
