package preflight

import (
	"errors"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/sorted"
	"github.com/spraycan/spraycan/manifests"
)

// writeQuestions writes the modules and the addresses about which the probe asks every node.
func writeQuestions(dir string, hosts map[string]kubespray.Prerequisites) error {
	modules := []string{kubespray.BridgeModule}
	var addresses []string
	for _, host := range hosts {
		for _, module := range host.Modules {
			modules = append(modules, module.Name)
		}
		addresses = append(addresses, firstAddress(host.ServiceRange))
	}
	write := func(name string, words []string) error {
		return os.WriteFile(filepath.Join(dir, name), []byte(strings.Join(sorted.Set(words), " ")), 0o600)
	}
	return errors.Join(write("modules", modules), write("addresses", addresses))
}

// firstAddress returns the address of the API server's service in a range, or "" for what is no range.
func firstAddress(services string) string {
	prefix, err := netip.ParsePrefix(services)
	if err != nil {
		return ""
	}
	return prefix.Masked().Addr().Next().String()
}

func (i inspection) prerequisites() kubespray.Prerequisites { return i.site.Hosts[i.Host] }

func (i inspection) checkModules() {
	absent := strings.Fields(i.facts["nomodules"])
	if slices.Contains(absent, kubespray.BridgeModule) && i.bundleHasModules() {
		return // The node role installs them.
	}
	var names, causes []string
	for _, module := range i.prerequisites().Modules {
		if slices.Contains(absent, module.Name) {
			names = append(names, module.Name)
			causes = append(causes, module.Why)
		}
	}
	if len(names) == 0 {
		return
	}
	cure := "install " + i.modulesPackage() + " there, which the spec's extra.packages can carry, " +
		"or start a kernel that has them"
	if i.facts["kernelgone"] != "" {
		cure = "restart the node, as that kernel is no longer installed"
	}
	i.failf("its kernel %s lacks the modules %s, for %s; %s",
		i.facts["kernel"], strings.Join(names, ", "), strings.Join(sorted.Set(causes), " and "), cure)
}

// modulesPackage names the package that has the rest of the running kernel's modules, as dnf or apt takes it.
func (i inspection) modulesPackage() string {
	kernel := i.facts["kernel"]
	if !strings.Contains(kernel, "."+i.facts["machine"]) { // Only kernels from RPMs have the machine in their name.
		return "linux-modules-extra-" + kernel
	}
	build, variant, hasVariant := strings.Cut(kernel, "+")
	if hasVariant {
		return "kernel-" + strings.ReplaceAll(variant, "_", "-") + "-modules-extra-" + build
	}
	return "kernel-modules-extra-" + build
}

func (i inspection) bundleHasModules() bool {
	wanted := i.modulesPackage()
	return slices.ContainsFunc(i.site.Packages, func(a manifests.Artifact) bool {
		isForArch := func(platform string) bool { return strings.HasSuffix(platform, "/"+i.Arch) }
		return a.Name+"-"+a.Version+"."+i.facts["machine"] == wanted && slices.ContainsFunc(a.Platforms, isForArch)
	})
}

func (i inspection) checkServiceRoute() {
	services := i.prerequisites().ServiceRange
	if slices.Contains(strings.Fields(i.facts["noroute"]), firstAddress(services)) {
		i.failf("it has no route to the cluster's services, so its pods cannot reach the API server; "+
			"give it a default route, or a lasting route for %s on any interface", services)
	}
}

func (i inspection) checkSubscription() {
	variable := i.prerequisites().Subscription
	server := i.facts["subscriptions"]
	if variable != "" && strings.HasPrefix(i.OS, "rhel-") && strings.HasSuffix(server, ".redhat.com") &&
		i.facts["proxied"] == "" {
		i.failf("%s has kubespray register it at %s, which cannot be reached from inside the gap; "+
			"remove the rh_subscription_ variables, or point its rhsm.conf at a Satellite", variable, server)
	}
}

// checkSitePrograms returns a row for the site's own host if that lacks a program that kubespray runs there.
func checkSitePrograms(site Site, nodes Report) Report {
	if _, err := exec.LookPath("rsync"); err == nil {
		return nil
	}
	for _, node := range nodes {
		if variable := site.Hosts[node.Host].Rsync; variable != "" {
			row := &Node{Host: site.Sites[0].URL, Warnings: []string{}, answered: true}
			row.failf("%s has kubespray copy each download through this host with rsync, which is not on PATH; "+
				"install rsync, or set %[1]s to false, as nodes fetch from the site anyway", variable)
			return Report{row}
		}
	}
	return nil
}
