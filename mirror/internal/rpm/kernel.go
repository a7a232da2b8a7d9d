package rpm

import (
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/mirror/internal/gaps"
)

// extraModules matches the packages with the rest of a kernel's modules, such as kernel-64k-modules-extra,
// and the empty one that has every installed kernel require its own.
var extraModules = regexp.MustCompile(`^kernel(-[0-9a-z]+)*-modules-extra(-matched)?$`)

// kernelCore matches the package with a kernel itself, and takes the name that its other parts begin with.
var kernelCore = regexp.MustCompile(`^(kernel(?:-[0-9a-z]+)*)-core$`)

// addKernelModules carries the extra modules of every kernel in the repositories, if a carried package
// asks for any. From EL 10 they hold netfilter, and a node needs those of the kernel that it runs.
// Their dependencies stay out: they are the parts of that kernel, which the node has.
func (c *closure) addKernelModules(installed []*pkg) {
	at := slices.IndexFunc(c.order, asksForExtraModules)
	if at < 0 {
		return
	}
	asker := c.order[at]
	modules := filter(c.pool.packages, func(p *pkg) bool {
		return extraModules.MatchString(p.name) && !strings.Contains(p.name, "-debug")
	})
	for _, kernel := range installed {
		modules = append(modules, c.modulesOf(kernel, installed)...)
	}
	slices.SortFunc(modules, comparePackages)
	for _, p := range modules {
		// Several repositories may have one build.
		isCarried := func(other *pkg) bool { return c.carries(other) && other.nevra() == p.nevra() }
		if !slices.ContainsFunc(c.pool.byName[p.name], isCarried) {
			c.carried[p] = reason{c.carried[asker].origin, "kernel modules for " + asker.name}
			c.order = append(c.order, p)
		}
	}
}

// modulesOf returns the ordinary modules of an installed kernel, which its extra ones need and cloud images lack.
// A kernel whose extra modules neither a node nor a repository has is a gap.
func (c *closure) modulesOf(kernel *pkg, installed []*pkg) []*pkg {
	flavour := kernelCore.FindStringSubmatch(kernel.name)
	if flavour == nil || strings.Contains(kernel.name, "-debug") || strings.Contains(kernel.name, "-modules") {
		return nil
	}
	named := func(suffix string, among []*pkg) []*pkg {
		return filter(among, func(p *pkg) bool { return p.name == flavour[1]+suffix && p.evr == kernel.evr })
	}
	if len(named("-modules-extra", c.pool.packages)) == 0 && len(named("-modules-extra", installed)) == 0 {
		c.report(gaps.KernelModules, flavour[1]+"-modules-extra-"+kernel.evr.String(), "no repository has it")
	}
	return named("-modules", c.pool.packages)
}

func asksForExtraModules(p *pkg) bool {
	if strings.HasPrefix(p.name, "kernel") {
		return false
	}
	for _, asked := range slices.Concat(p.related[requires], p.related[recommends]) {
		for d := range asked.parts() {
			if extraModules.MatchString(d.name) {
				return true
			}
		}
	}
	return false
}
