package platform

// Packaging is a family of OS packages. Its value appears in locks and in a site's URLs.
type Packaging string

// The families that a bundle can carry.
const (
	Apt Packaging = "apt"
	RPM Packaging = "rpm"
)

// PackageManager is a row of the table of package managers.
type PackageManager struct {
	// AnsibleName and AnsibleFamily are Ansible's facts "pkg_mgr" and "os_family".
	AnsibleName, AnsibleFamily string
	// VersionSeparator stands between a name and a version in a request to install.
	VersionSeparator string
}

var packageManagers = map[Packaging]PackageManager{
	Apt: {AnsibleName: "apt", AnsibleFamily: "Debian", VersionSeparator: "="},
	RPM: {AnsibleName: "dnf", AnsibleFamily: "RedHat", VersionSeparator: "-"},
}

// Manager returns the package manager of the family.
func (p Packaging) Manager() PackageManager { return packageManagers[p] }

// Request returns the argument that installs a package, at one version unless that is empty.
func (p Packaging) Request(name, version string) string {
	if version == "" {
		return name
	}
	return name + p.Manager().VersionSeparator + version
}
