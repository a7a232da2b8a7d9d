package platform

import "regexp"

// KernelPackage is an apt package that belongs to one kernel, and has that kernel's release in its name.
// For linux-modules-extra-6.8.0-45-generic, the fields are linux-modules-extra, 6.8.0-45 and generic.
type KernelPackage struct{ Part, Version, Flavour string }

// Debian writes a version as 6.1.0-18, 6.12.38+deb13 or 6.12.38+deb13+1.
var kernelPackage = regexp.MustCompile(`^(linux-.+?)-(\d+\.\d+\.\d+[^-]*(?:-\d[^-]*)?)(?:-(.+))?$`)

// ParseKernelPackage takes the name of an apt package apart, if it belongs to one kernel.
func ParseKernelPackage(name string) (KernelPackage, bool) {
	match := kernelPackage.FindStringSubmatch(name)
	if match == nil {
		return KernelPackage{}, false
	}
	return KernelPackage{Part: match[1], Version: match[2], Flavour: match[3]}, true
}

// Release is what uname prints under that kernel.
func (k KernelPackage) Release() string { return k.Version + "-" + k.Flavour }
