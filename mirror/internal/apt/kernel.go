package apt

import (
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/platform"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/gaps"
)

const kernelPrefix = "linux-image-"

func isOfOneKernel(name string) bool {
	_, ok := platform.ParseKernelPackage(name)
	return ok
}

// addKernelParts gives each carried kernel the parts that nodes have for an older one of its flavour, such as
// Ubuntu's linux-modules-extra. Where someone installed such a part by hand, no package depends on the next.
func (c *closure) addKernelParts(installed []string, chosen map[string][]*deb) {
	var kernels []platform.KernelPackage
	for _, d := range c.order {
		if kernel, ok := platform.ParseKernelPackage(d.name); ok && strings.HasPrefix(d.name, kernelPrefix) {
			kernels = append(kernels, kernel)
		}
	}
	for _, name := range installed {
		old, _ := platform.ParseKernelPackage(name)
		for _, kernel := range kernels {
			isSuccessor := kernel.Flavour == old.Flavour && compareVersions(kernel.Version, old.Version) > 0
			if isSuccessor && !strings.HasPrefix(name, kernelPrefix) {
				c.addKernelPart(old.Part+"-"+kernel.Release(), name, chosen)
			}
		}
	}
}

func (c *closure) addKernelPart(name, predecessor string, chosen map[string][]*deb) {
	part, _ := platform.ParseKernelPackage(name)
	candidates, err := c.lookUp(name)
	if err == nil {
		err = c.addWithDependencies(candidates[0], "nodes have "+predecessor, chosen)
	}
	if err != nil {
		c.report(gaps.KernelModules, part.Part+"-"+part.Flavour, name+": "+err.Error())
	}
}

// checkKernelFollowed reports nodes that have a kernel, and no package such as linux-image-amd64 that brings the next.
func (c *closure) checkKernelFollowed(installed []manifests.InstalledPackage) {
	has := func(ofOneKernel bool) bool {
		return slices.ContainsFunc(installed, func(p manifests.InstalledPackage) bool {
			return strings.HasPrefix(p.Name, kernelPrefix) && isOfOneKernel(p.Name) == ofOneKernel
		})
	}
	if has(true) && !has(false) {
		c.report(gaps.KernelUpdates, "linux-image")
	}
}
