package layout

import "strings"

// The paths that a site answers itself.
const (
	StatusPagePath = "/"
	HealthPath     = "/healthz"
	MetricsPath    = "/metrics"
	CAPath         = "/ca.crt"
	// RegistryRoot is where the API of any OCI registry begins.
	RegistryRoot = "/v2"
)

// The directories at the top of a site.
const (
	// BundlesDir has each bundle's own paths. See [BundlePath].
	BundlesDir = "bundles"
	// FilesDir has upstream files by their [FilePath]. Each bundle has a FilesDir too.
	FilesDir = "files"
	// LocalDir, in FilesDir, has the files from the builder's disk that have no URL.
	LocalDir = "local"
)

// The repositories of a bundle, below its [BundlePath]. AptDir and RPMDir have a directory for each OS.
const (
	AptDir    = "apt"
	RPMDir    = "rpm"
	PyPIDir   = "pypi"
	ChartsDir = "charts"
	GalaxyDir = "galaxy"
)

// The files and directories of those repositories that have fixed names.
const (
	// KeyFile is the name of the key that signs the package indexes.
	KeyFile = "key.asc"
	AptKey  = AptDir + "/" + KeyFile
	RPMKey  = RPMDir + "/" + KeyFile
	// VendorKeysFile is in each RPM repository, and has the keys that sign its packages.
	VendorKeysFile = "keys.asc"
	// UnsignedDir is a repository inside an RPM repository, for the user's files that none of those keys signs.
	UnsignedDir = "unsigned"

	PyPIIndexDir       = PyPIDir + "/simple"
	PyPIWheelsDir      = PyPIDir + "/wheels"
	ChartIndex         = ChartsDir + "/index.yaml"
	GalaxyRequirements = GalaxyDir + "/requirements.yml"

	// DirectoryPage is the file that is served for a directory.
	DirectoryPage = "index.html"
)

// RPMRepository returns the directory of an OS's RPM repository, below a bundle's path.
func RPMRepository(os string) string { return RPMDir + "/" + os }

// TopDir returns the first segment of a path, such as [AptDir] for "apt/debian-12/Release".
func TopDir(path string) string {
	first, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	return first
}
