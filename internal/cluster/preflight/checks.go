package preflight

import (
	"cmp"
	"net/netip"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/platform"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
)

const (
	// kubeadm dates certificates five minutes back, so a node further behind refuses them.
	// etcd complains far sooner.
	worstSkew    = 4 * time.Minute
	doubtfulSkew = 10 * time.Second

	leastSpace         = 2 << 30
	comfortableSpace   = 10 << 30
	leastDownloadSpace = 512 << 20
)

// inspection holds what is needed to check one node.
type inspection struct {
	*Node
	answer answer
	facts  facts
	site   Site
}

// judge checks what one host has answered.
func judge(site Site, a answer) *Node {
	i := inspection{&Node{Host: a.Host, Problems: []string{}, Warnings: []string{}}, a, a.facts(), site}
	i.answered = i.facts["finished"] != ""
	i.foreign = i.facts["foreign"] != ""
	if i.answered {
		i.checkSystem()
		i.checkEndpoints()
		i.checkProxies()
		i.checkClock()
		i.checkDisk()
		i.checkAddress()
		i.checkServiceRoute()
		i.checkModules()
		i.checkSubscription()
		i.checkSiteHost()
	} else {
		complaint := strings.Fields(a.Complaint + " " + factLine.ReplaceAllString(a.Output, ""))
		i.failf("Ansible cannot run a command as root: %.400s; check the host's address, user, key and sudo",
			strings.Join(complaint, " "))
	}
	i.checkNTP()
	return i.Node
}

func (i inspection) checkSystem() {
	i.OS = platform.FromOSRelease(i.facts["os"])
	i.Arch = platform.Arch(i.facts["machine"])
	if i.facts["uid"] != "0" {
		i.failf("commands do not run as root; check the host's ansible_become settings")
	}
	nodes := i.site.Nodes
	if len(nodes) == 0 {
		nodes = []manifests.Node{{Arch: "amd64"}}
	}
	major, _, _ := strings.Cut(i.OS, ".")
	has := func(systems ...string) bool {
		return slices.ContainsFunc(nodes, func(n manifests.Node) bool {
			return n.Arch == i.Arch && slices.Contains(systems, n.OS)
		})
	}
	switch {
	case has(i.OS, major):
	case has("") && i.facts["python"] == "":
		i.warnf("it has no Python, and the bundle no OS packages, so its own package sources have to work")
	case has(""):
	default:
		var built []string
		for _, n := range nodes {
			built = append(built, strings.TrimPrefix(n.Platform(), "/"))
		}
		i.unbundled = true
		i.failf("it is %s/%s, and bundle %s is for %s; "+
			"add {os: %[1]s, arch: %[2]s} to the spec's nodes, and build again",
			i.OS, i.Arch, i.site.Bundle, strings.Join(built, ", "))
	}
}

// checkProxies only warns, as the overrides lead past a proxy for all that the bundle holds.
func (i inspection) checkProxies() {
	if dead := i.facts["proxies"]; dead != "" {
		i.warnf("it cannot reach the proxy %s; the site is reached without it, "+
			"but any other host must be in additional_no_proxy", dead)
	}
}

// checkClock compares the node's clock with the site's. It counts only what the probe's delay cannot explain.
func (i inspection) checkClock() {
	sent, _ := i.facts.number("sent")
	seconds, ok := i.facts.number("time")
	if !ok {
		return
	}
	clock := time.Unix(seconds, 0)
	skew := clock.Sub(i.answer.received)
	direction := "ahead of"
	if behind := time.Unix(sent, 0).Sub(clock); behind > skew {
		skew = behind
		direction = "behind"
	}
	const message = "its clock is %s %s the site's; set both from one source"
	if skew > worstSkew {
		i.failf(message, skew.Round(time.Second), direction)
	} else if skew > doubtfulSkew {
		i.warnf(message, skew.Round(time.Second), direction)
	}
}

func (i inspection) checkDisk() {
	if kibibytes, ok := i.facts.number("free"); ok {
		i.Free = kibibytes << 10
		if i.Free < leastSpace {
			i.failf("/var/lib has %s free, and images need at least %s; make room",
				text.Size(i.Free), text.Size(leastSpace))
		} else if i.Free < comfortableSpace {
			i.warnf("/var/lib has only %s free, and the kubelet evicts pods as that runs out", text.Size(i.Free))
		}
	}
	if kibibytes, ok := i.facts.number("downloads"); ok && kibibytes<<10 < leastDownloadSpace {
		i.failf("local_release_dir has %s free, and downloads need at least %s; make room, or name another directory",
			text.Size(kibibytes<<10), text.Size(leastDownloadSpace))
	}
}

// checkAddress checks the node's ip. Without one kubespray takes the default route's address, or loopback.
func (i inspection) checkAddress() {
	variable := "ip"
	stated := i.answer.IP
	routes := i.facts["route4"]
	if !i.answer.IPv4 {
		variable = "ip6"
		stated = i.answer.IP6
		routes = i.facts["route6"]
	}
	own := strings.Fields(i.facts["addresses"])
	switch {
	case stated == "" && routes == "0" && !slices.Contains(i.answer.Stated, variable):
		i.failf("it has no default route, so kubespray would use the loopback address; "+
			"set %s for it in the inventory", variable)
	case stated != "" && i.answer.IPv4 && len(own) > 0 && !slices.Contains(own, stated):
		i.failf("its ip in the inventory is %s, and its addresses are %s; "+
			"correct that, and use access_ip for an address behind NAT",
			stated, strings.Join(own, ", "))
	}
}

// kubernetesPorts are those of etcd, the API server and the other components on a node.
var kubernetesPorts = []string{"2379", "2380", "6443", "10248", "10249", "10250", "10256", "10257", "10259"}

// OwnNetwork identifies this host's network as the probe does. Containers share their host's boot ID.
func OwnNetwork() string {
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // Without them no node is this host.
	namespace, _ := os.Readlink("/proc/self/ns/net")
	return strings.TrimSpace(string(boot)) + namespace
}

// checkSiteHost checks the node that is also the site, which has to outlive what kubespray does there.
func (i inspection) checkSiteHost() {
	address, err := url.Parse(i.site.Sites[0].URL)
	if err != nil || i.facts["network"] == "" || i.facts["network"] != OwnNetwork() {
		return
	}
	port := cmp.Or(address.Port(), map[string]string{"http": "80", "https": "443"}[address.Scheme])
	configured := i.prerequisites().Ports
	at := slices.IndexFunc(configured, func(p kubespray.Port) bool { return p.Number == port })
	if at >= 0 {
		i.failf("it is the site's host, and Kubernetes needs port %s; "+
			"change %s, or give `spraycan install` another --address", port, configured[at].Variable)
	} else if slices.Contains(kubernetesPorts, port) {
		i.failf("it is the site's host, and Kubernetes needs port %s; give `spraycan install` another --address", port)
	}
	if _, err := netip.ParseAddr(address.Hostname()); err != nil && i.facts["hosts"] == "0" {
		i.warnf("it is the site's host, whose name servers kubespray replaces; put %s into its /etc/hosts",
			address.Hostname())
	}
}

var publicNTP = regexp.MustCompile(`(?i)(^|\.)(ntp\.org|nist\.gov|ntp\.ubuntu\.com|ntp\d*\.aliyun\.com|` +
	`time\d*\.(google|cloudflare|windows|apple|facebook|aws)\.com)\.?$`)

func (i inspection) checkNTP() {
	if !i.answer.NTP {
		return
	}
	if !i.answer.NTPManaged {
		i.warnf("ntp_enabled without ntp_manage_config leaves the node's own time servers, " +
			"which are public on a new system")
		return
	}
	var public []string
	for _, line := range i.answer.NTPServers {
		if server, _, _ := strings.Cut(strings.TrimSpace(line), " "); publicNTP.MatchString(server) {
			public = append(public, server)
		}
	}
	const message = "ntp_servers has %s, which cannot be reached from inside the gap; name servers that can"
	if len(public) > 0 && len(public) == len(i.answer.NTPServers) {
		i.failf(message, strings.Join(public, ", "))
	} else if len(public) > 0 {
		i.warnf(message, strings.Join(public, ", "))
	}
}
