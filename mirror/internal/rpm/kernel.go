package rpm

import (
	"regexp"
	"slices"
	"strings"
)

// extraModules matches the packages with the rest of a kernel's modules, such as kernel-64k-modules-extra,
// and the empty one that has every installed kernel require its own.
var extraModules = regexp.MustCompile(`^kernel(-[0-9a-z]+)*-modules-extra(-matched)?$`)

// addKernelModules carries the extra modules of every kernel in the repositories, if a carried package
// asks for any. From EL 10 they hold netfilter, and a node needs those of the kernel that it runs.
// Their dependencies stay out: they are the parts of that kernel, which the node has.
func (c *closure) addKernelModules() {
	at := slices.IndexFunc(c.order, asksForExtraModules)
	if at < 0 {
		return
	}
	asker := c.order[at]
	modules := filter(c.pool.packages, func(p *pkg) bool {
		return extraModules.MatchString(p.name) && !strings.Contains(p.name, "-debug")
	})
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
